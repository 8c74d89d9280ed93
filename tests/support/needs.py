import os

import pytest


def missing(what):
    """Skips a test that needs something from outside Python. In CI, nothing may be missing."""
    if os.environ.get("CI"):
        pytest.fail(what)
    pytest.skip(what)
