"""The whole message of an expected error."""

import pytest

from cllab import SpirvError


def refusal(action, *args, kind=SpirvError, **keywords):
    with pytest.raises(kind) as caught:
        action(*args, **keywords)
    return str(caught.value)
