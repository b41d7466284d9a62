"""Putting a study's mistakes right in place. `correction.py` has what all corrections share."""
