"""A Gaussian process that guesses how configurations would rank, from those that were measured."""

import statistics
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cllab.tools.tune.features import Feature

Points = NDArray[np.int64]  # a row for each
Floats = NDArray[np.float64]

_MAX_KNOWN = 256  # the work grows with the cube
_MAX_FITTED = 128
_STEPS, _STEP = 25, 0.15
_NOISE = 0.01


class Surrogate:
    """Two configurations are alike by exp(-sum of weight × distance). It learns the weights."""

    def __init__(self, features: Sequence[Feature], rng: np.random.Generator) -> None:
        self._features = features
        self._rng = rng
        self._prior = np.log([*[2 / max(len(features), 4)] * len(features), _NOISE])
        self._logs = self._prior.copy()  # of each feature's weight, then of the noise
        self._fitted_at = 0

    def choose(
        self,
        known: Points,
        seconds: Floats,
        pending: Points,
        candidates: Points,
        daring: Sequence[float],
    ) -> list[int]:
        """The most promising candidate for each `daring`, which is how much doubt counts as hope.

        A failure has infinite `seconds`. What is pending or chosen takes the doubt out of its
        surroundings, so that workers do not all try the same idea.
        """
        scores = _scores(seconds)
        if len(known) >= 1.2 * self._fitted_at:
            self._fitted_at = len(known)
            some = self._some(scores, _MAX_FITTED)
            self._fit(known[some], scores[some])
        some = self._some(scores, _MAX_KNOWN)
        known, scores, noise = known[some], scores[some], np.exp(self._logs[-1])
        points = np.concatenate([candidates, pending])
        inverse = np.linalg.inv(self._likeness(known, known) + noise * np.eye(len(known)))
        level, pull, scale = _regression(inverse, scores)
        across = self._likeness(known, points)
        reach = inverse @ across
        expected, doubt = level + pull @ across, 1 - np.sum(across * reach, axis=0)
        settled: list[Floats] = []

        def settle(at: int) -> None:
            shared = self._likeness(points[[at]], points)[0] - reach[:, at] @ across
            shared -= sum(earlier[at] * earlier for earlier in settled)
            settled.append(shared / np.sqrt(max(shared[at], 0) + noise))
            doubt[:] -= settled[-1] ** 2
            expected[at] = np.inf

        for at in range(len(candidates), len(points)):
            settle(at)
        chosen = []
        for weight in daring[: len(candidates)]:
            chosen.append(int(np.argmin(expected - weight * np.sqrt(scale * doubt.clip(0)))))
            settle(chosen[-1])
        return chosen

    def _likeness(self, these: Points, those: Points) -> Floats:
        total = np.zeros((len(these), len(those)), np.float32)
        for feature, weight in zip(self._features, np.exp(self._logs[:-1]), strict=True):
            total -= np.float32(weight) * feature.distances(these, those)
        return np.exp(total, dtype=np.float64)

    def _some(self, scores: Floats, most: int) -> Points:
        """The best, and a sample of the rest."""
        order = np.argsort(scores, kind="stable")
        rest = self._rng.permutation(order[most // 2 :])
        return np.concatenate([order[: most // 2], rest[: most // 2]])

    def _fit(self, known: Points, scores: Floats) -> None:
        """Climbs the likelihood, in steps that shrink, with a log-normal prior on each weight."""
        count = len(known)
        each = [feature.distances(known, known) for feature in self._features]
        distances = np.array(each, np.float64).reshape(len(each), count**2)
        for step in np.linspace(2 * _STEP, 0, _STEPS, endpoint=False):
            weights = np.exp(self._logs)
            likeness = np.exp(-weights[:-1] @ distances).reshape(count, count)
            inverse = np.linalg.inv(likeness + weights[-1] * np.eye(count))
            _, pull, scale = _regression(inverse, scores)
            surprise = (np.outer(pull, pull) / scale - inverse) / 2
            slopes = np.append(-distances @ (surprise * likeness).ravel(), np.trace(surprise))
            self._logs += step * np.tanh(weights * slopes - (self._logs - self._prior) / 2)


def _regression(inverse: Floats, scores: Floats) -> tuple[float, Floats, float]:
    """The score far from all that is known, each known point's pull, and the variance."""
    level = float(np.sum(inverse @ scores) / np.sum(inverse))
    pull = inverse @ (scores - level)
    return level, pull, max(float(pull @ (scores - level)) / len(scores), 1e-9)


def _scores(seconds: Floats) -> Floats:
    """Ranks, spread as a normal distribution: a slow time is rough, and a failure has none."""
    ordered = np.sort(seconds)
    middles = np.searchsorted(ordered, seconds, "left") + np.searchsorted(ordered, seconds, "right")
    return np.array(list(map(statistics.NormalDist().inv_cdf, middles / (2 * len(seconds)))))
