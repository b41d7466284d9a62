from tests.metrics.conftest import full, study

__all__ = ["full", "study"]
