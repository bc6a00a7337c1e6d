"""The marks on names in OpenCL C that was lowered from CUDA C, which tools take off again."""

import re

TEMPORARY = "cllab_cu_"  # starts the name of a variable that the user did not write
SUFFIX = "__cu"  # follows a name that OpenCL C reserves, or that is taken, with any number

_SUFFIX = re.compile(rf"{SUFFIX}\d*$")


def users_name(lowered: str) -> str:
    return _SUFFIX.sub("", lowered)
