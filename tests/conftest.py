import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("doxa", derandomize=True, deadline=None, max_examples=50)
settings.load_profile("doxa")


@pytest.fixture(scope="session")
def reference():
    """The folder of real survey files, which the project may not redistribute."""
    if not (folder := os.environ.get("DOXA_REFERENCE_DATA")):
        pytest.skip("set DOXA_REFERENCE_DATA to the folder of reference data")
    return Path(folder).resolve()
