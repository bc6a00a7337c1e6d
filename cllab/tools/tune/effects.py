"""Which settings matter, from the configurations that were timed."""

from collections.abc import Sequence

import numpy as np

from cllab.model.outcome import Result
from cllab.tools.tune.features import levels_of

_MAX_LEVELS = 8  # more numbers than this are put in bins
_MAX_CATEGORIES = 64
_SHRINKAGE = 0.3  # so that a value which was tried once or twice counts for less


def effects(results: Sequence[Result], names: Sequence[str]) -> dict[str, float]:
    """By setting, largest first: the time with its worst value over the time with its best.

    All settings are fitted together, each as a factor on the time. A search favours some
    combinations, so plain averages would credit one setting with another's effect.
    It is empty if there are too few times to tell them apart.
    """
    timed = [(r.config, r.outcome.seconds.median) for r in results if r.rank and r.outcome.seconds]
    columns = {}
    for name in names if timed else ():
        levels, is_ordered = levels_of([config[name] for config, _ in timed])
        count = int(levels.max()) + 1
        if is_ordered and count > _MAX_LEVELS:
            levels, count = levels * _MAX_LEVELS // count, _MAX_LEVELS
        if 1 < count <= _MAX_CATEGORIES:
            columns[name] = np.eye(count)[levels]
    unknowns = 1 + sum(each.shape[1] - 1 for each in columns.values())
    if len(columns) < 2 or len(timed) < 1.5 * unknowns:
        return {}
    design = np.hstack(list(columns.values()))
    design -= design.mean(axis=0)
    normal = design.T @ design + _SHRINKAGE * np.eye(design.shape[1])
    fitted = np.linalg.solve(normal, design.T @ np.log([seconds for _, seconds in timed]))
    parts = np.split(fitted, np.cumsum([each.shape[1] for each in columns.values()])[:-1])
    factors = {name: float(np.exp(np.ptp(part))) for name, part in zip(columns, parts, strict=True)}
    return dict(sorted(factors.items(), key=lambda item: -item[1]))
