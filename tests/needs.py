"""Outside tools that some tests need."""

import os

import pytest


def require(found, what):
    """Returns `found`. Without it the test is skipped, except in CI, where it fails."""
    if not found:
        if os.environ.get("CI"):
            pytest.fail(f"CI needs {what}")
        pytest.skip(f"needs {what}")
    return found
