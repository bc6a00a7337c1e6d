import pytest

import cllab
from cllab.runtime.drivers import find_simulator
from tests.needs import require


@pytest.fixture(scope="module")
def oclgrind(chosen_device):
    """For tests whose outcome is the simulator's alone, and so need not run on every driver."""
    cllab.use(chosen_device)
    return require(find_simulator(), "Oclgrind")
