"""REFI-QDA projects (.qdpx) and codebooks (.qdc), for NVivo, MAXQDA, ATLAS.ti and QualCoder.

See `coding.importing.refi_codes` for how answers become codes.
"""

from exports.refi.codebook import write_codebook
from exports.refi.project import write_project

__all__ = ["write_codebook", "write_project"]
