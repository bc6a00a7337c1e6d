"""The whole message of an expected error."""

import pytest


def refusal(kind, action, /, *args, **keywords):
    with pytest.raises(kind) as caught:
        action(*args, **keywords)
    return str(caught.value)
