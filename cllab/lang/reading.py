"""What the front end learnt from a program's source."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cllab.model.signature import Signature


@dataclass(frozen=True)
class Reading:
    """`problem` is the first thing that could not be read; whatever is given is still right."""

    signatures: dict[str, Signature] = field(default_factory=dict)  # in source order
    dtypes: dict[str, np.dtype[Any]] = field(default_factory=dict)  # by tag and by typedef
    undefined: tuple[str, ...] = ()  # functions that are called, and neither defined nor built in
    defined: tuple[str, ...] = ()  # functions that are not static
    problem: str = ""
    changed_structs: tuple[tuple[str, str], ...] = ()  # kernel and parameter, passed by value
    log: str = ""  # its warnings, as a compiler writes them
    # Names and types, such as "int f(float)", of the undefined and of the defined functions.
    imports: tuple[tuple[str, str], ...] = ()
    exports: tuple[tuple[str, str], ...] = ()
