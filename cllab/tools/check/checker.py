"""One check of one launch: which runs of the twin to make, and what to conclude from them."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from cllab.engine.binding.arguments import DeviceArgument
from cllab.engine.devices.room import holding
from cllab.engine.launch.invocation import Invocation
from cllab.model.accesses import Column, group_grid
from cllab.model.device_info import DeviceInfo
from cllab.model.dialect import Language, worded
from cllab.model.errors import BuildError, DeviceError, KernelFault, KernelTimeout, LaunchError
from cllab.model.finding import Finding, Remark
from cllab.model.ndrange import NDRange
from cllab.runtime.limits import fitted
from cllab.runtime.quirks import quirks_of
from cllab.tools.apart import backend_for_checks
from cllab.tools.check import arithmetic, divergence, mishaps
from cllab.tools.check.bounds import bounds_findings
from cllab.tools.check.cells import Flags
from cllab.tools.check.copies import COPIES, Copies, total_bytes
from cllab.tools.check.evidence import Evidence, Seen, listed
from cllab.tools.check.race_findings import race_findings
from cllab.tools.check.runner import BUFFERS, Batch, Runner, Trial
from cllab.tools.check.survey import Survey
from cllab.tools.check.unset import UnsetFinder
from cllab.tools.groups import with_square_group
from cllab.tools.twin import Rewriting, build_twin

# With these, an optimiser may assume away the very values that are looked for.
_UNSAFE = ("-cl-fast-relaxed-math", "-cl-finite-math-only", "-cl-unsafe-math-optimizations")
_MODULE = "cllab.analysis.instrument.checks.checking"
_CHECKING = Rewriting(f"{_MODULE}:instrument", BUFFERS, "checked", _UNSAFE)
_IN_DETAIL = _CHECKING._replace(function=f"{_MODULE}:instrument_in_detail")
_FEWEST_ITEMS = 4  # that a group counts as, since each costs memory of its own
_TRIES = 3  # to fit the batches to the log


@dataclass(frozen=True)
class Effort:
    """The bounds on a check."""

    seconds: float
    copied_bytes: int
    items: int = 1 << 62
    # Logged at once. With none, it looks only for what stops a launch.
    accesses: int = field(default_factory=lambda: fitted(1 << 22))
    local_items: int = 0  # if given, only groups with about so many log local memory
    turns: int = 1 << 34  # of loops, in a batch
    turns_each: int = 0
    is_brief: bool = False  # its twin is quick to build, and it makes do with a log that fills up


@dataclass
class Verdict:
    faults: list[Finding] = field(default_factory=list)  # findings that a launch must not run with
    others: list[Finding] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    left_unset: dict[DeviceArgument, Flags] = field(default_factory=dict)
    ndrange: NDRange | None = None  # with the group that it chose, if the launch gave none
    had_all_data: bool = True  # else what it found is only a suspicion
    timed_out: bool = False

    @property
    def findings(self) -> list[Finding]:
        return sorted([*self.faults, *self.others], key=lambda finding: finding.places[:1])

    def in_words_of(self, language: Language) -> "Verdict":
        return replace(
            self,
            faults=[each.in_words_of(language) for each in self.faults],
            others=[each.in_words_of(language) for each in self.others],
            remarks=[replace(r, message=worded(r.message, language)) for r in self.remarks],
            unchecked=[worded(each, language) for each in self.unchecked],
        )


class Checker:
    """If `strict`, waivers are ignored, and storing the same value in one element is a race too."""

    def __init__(self, call: Invocation, effort: Effort, *, strict: bool = False) -> None:
        self._group_is_given = bool(call.ndrange.local)
        most, max_shape = call.built.driver.max_group_size, call.backend.info.max_group_shape
        self.call = replace(call, ndrange=with_square_group(call.ndrange, most, max_shape))
        self._effort, self._strict = effort, strict
        self._apart = backend_for_checks(call.backend)
        self.groups = chosen_groups(self.call.ndrange, effort.items)
        copied = max(min(total_bytes(call.arguments), effort.copied_bytes), 0)
        with holding(call.backend, self._apart, nbytes=COPIES * copied):
            self._copies = Copies(call.arguments, effort.copied_bytes)
        self._verdict = Verdict(ndrange=self.call.ndrange, had_all_data=self._copies.are_whole)

    def verdict(self) -> Verdict:
        verdict, effort = self._verdict, self._effort
        rest = "the rest of the launch, since"
        usual = self._apart.timeout
        self._apart.set_timeout(effort.seconds)
        try:
            with holding(self.call.backend, self._apart):
                self._examine()
        except BuildError as error:
            verdict.unchecked.append(f"everything, since {error.cause}")
        except KernelTimeout:
            verdict.unchecked.append(self._timed_out())
        except KernelFault as fault:
            verdict.unchecked.append(
                f"{rest} its checking copy did not survive it: {fault.cause} The usual causes are "
                "recursion, and private arrays that are too large."
            )
        except (LaunchError, DeviceError) as error:
            verdict.unchecked.append(f"{rest} its checking copy cannot run: {error.cause}")
        finally:
            self._apart.set_timeout(usual)
        return verdict.in_words_of(self.call.signature.language)

    def _prepared(self, how: Rewriting) -> tuple[Runner, Evidence]:
        call, code = self.call, self.call.lowered()
        twin = build_twin(how, code, call.signature, call.backend, self._apart)
        evidence = Evidence(call, twin.plan, code, self.groups, self._group_is_given, self._strict)
        return Runner(call, twin, self._copies), evidence

    @cached_property
    def _detailed(self) -> tuple[Runner, Evidence]:
        return self._prepared(_IN_DETAIL)

    def _examine(self) -> None:
        verdict, effort = self._verdict, self._effort
        self._runner, self._evidence = runner, evidence = self._prepared(
            quick_rewriting(self.call.backend.info) if effort.is_brief else _CHECKING
        )
        plan = evidence.plan
        verdict.unchecked += [
            f"some accesses, since on {evidence.code.locate((each.unit, each.line))} "
            f"{each.text.replace('traced', 'known')}."
            for each in plan.unfollowed
        ]
        trial = Trial(self.groups, effort.turns, effort.turns_each, effort.accesses, sums=True)
        if effort.local_items:
            trial = replace(trial, local_groups=max(effort.local_items // evidence.group_size, 2))
        # Libraries, pyopencl among them, rely on local memory's barriers for global memory too.
        uses_local = any(site.space == "local" for site in plan.sites)
        trial, batches, survey = self._surveyed(
            replace(trial, any_fence=uses_local and not self._strict)
        )
        seen = evidence.seen(batches)
        if (disputes := divergence.overruled(seen, evidence)) or any(b.lost_votes for b in batches):
            group = _group_of(disputes[0], self.call.ndrange) if disputes else None
            found = group is not None and divergence.from_decisions(runner, trial, group, evidence)
            trial = replace(trial, agrees=False)
            if found := found or divergence.from_arrivals(runner, trial, evidence):
                if not self._add(verdict.faults, [found]):
                    verdict.unchecked.append("the rest of the launch, after the waived barrier.")
                return
            trial, batches, survey = self._surveyed(trial)
            seen = evidence.seen(batches)
        self._conclude(trial, batches, survey, seen)
        if quirks_of(self.call.backend.info).merges_branches and evidence.sites_of("decision"):
            verdict.faults, verdict.others = [], verdict.findings  # too unsure to stop a launch
        if plan.carried:  # a finding may come only of its initial value
            found_there = "".join(
                f" From there, on {f.places[0]}: {f.message}" for f in verdict.findings
            )
            verdict.faults, verdict.others = [], []
            verdict.unchecked.append(
                f"what other kernels leave in {listed(sorted(plan.carried))}. A check starts from "
                f"initial values.{found_there}"
            )

    def _surveyed(self, trial: Trial) -> tuple[Trial, list[Batch], Survey]:
        """The trial that fitted, its batches without their logs, and what those showed."""
        deadline = time.monotonic() + self._effort.seconds
        for tries_left in reversed(range(1 if self._effort.is_brief else _TRIES)):
            survey, batches = Survey(self._evidence, self._copies), []
            for batch in self._runner.batches(trial):
                if tries_left and batch.asked > trial.capacity > 0 and batch.groups > 1:
                    fitting = batch.groups * trial.capacity // batch.asked
                    trial = replace(trial, at_once=max(fitting * 2 // 3, 1))
                    break
                survey.add(batch)
                batches.append(replace(batch, entries=batch.entries[:0].copy()))
                if batch.is_cut or time.monotonic() > deadline:
                    ran = sum(each.groups for each in batches)
                    return replace(trial, groups=trial.groups[:ran]), batches, survey
            else:
                break
        return trial, batches, survey

    def _conclude(
        self, trial: Trial, batches: list[Batch], survey: Survey, seen: list[Seen]
    ) -> None:
        """What merely follows from another finding is left out."""
        verdict, evidence = self._verdict, self._evidence
        if self._add(verdict.faults, list(mishaps.stops(seen, evidence))):
            return
        has_all_groups = len(trial.groups) == math.prod(group_grid(self.call.ndrange))
        survey.finish(has_all_groups=has_all_groups)
        strays = list(bounds_findings(seen, evidence))
        self._add(verdict.faults, [*strays, *survey.divergence[:1]])
        self._add(verdict.others, list(mishaps.mishaps(seen, evidence)))
        self._add(verdict.others, list(race_findings(survey.races, evidence)))
        verdict.unchecked += mishaps.unfollowed(seen, evidence)
        is_cut = any(batch.is_cut for batch in batches)
        if not (verdict.findings or verdict.unchecked) or not is_cut:
            verdict.unchecked += self._gaps(trial, survey, is_cut=is_cut)

        is_sound = not (strays or verdict.findings or survey.races)
        if is_sound and self._effort.accesses:
            finder = UnsetFinder(self._runner, trial, batches, evidence, lambda: self._detailed)
            is_sound = not self._add(verdict.others, list(finder.findings(survey.unset_reads)))
        self._add(verdict.others, list(arithmetic.integer_findings(seen, evidence, zeros=is_sound)))
        if not verdict.faults:
            self._add(verdict.others, survey.unwritten)
            verdict.remarks += (
                each
                for each in survey.remarks
                if not (each.place and evidence.is_waived("remark", [each.place]))
            )
        if is_sound and self._copies.are_whole:
            verdict.left_unset = survey.left_unset
        stores = evidence.sites_of("store")
        if is_sound and self._effort.accesses and any(b.counts[stores].any() for b in batches):
            trial = replace(trial, capacity=0, sums=False)
            self._add(
                verdict.others,
                list(arithmetic.origin_findings(self._detailed[0], trial, self._detailed[1])),
            )

    def _add(self, findings: list[Finding], new: list[Finding]) -> bool:
        kept = [each for each in new if not self._evidence.is_waived(each.kind, each.places)]
        findings += kept
        return bool(kept)

    def _gaps(self, trial: Trial, survey: Survey, *, is_cut: bool) -> Iterator[str]:
        if is_cut or len(trial.groups) < len(self.groups):
            yield self._timed_out()
        elif not survey.is_whole:
            yield (
                "races, unset values and unwritten elements in part of the launch, since it makes "
                f"over {survey.most_kept:,} accesses to global arrays that it writes, "
                f"or one group makes over {self._effort.accesses:,}. Check a smaller problem."
            )

    def _timed_out(self) -> str:
        self._verdict.timed_out = True
        return (
            f"the rest of the launch, since it ran for over {self._effort.seconds:g} s. Check a "
            "smaller problem, look for a loop that never ends, or allow longer with "
            "cllab.use(timeout=...)."
        )


def quick_rewriting(info: DeviceInfo) -> Rewriting:
    return _CHECKING._replace(added_flags=quirks_of(info).quick_build_flags)


def chosen_groups(ndrange: NDRange, items: int) -> Column:
    """All, or a sample with about so many work-items. The corners of the range come first."""
    grid = group_grid(ndrange)
    total = math.prod(grid)
    ends = np.meshgrid(*([0, count - 1] for count in grid))
    corners = np.ravel_multi_index(tuple(each.ravel() for each in ends), grid, order="F")
    count = max(items // max(math.prod(ndrange.local or ()), _FEWEST_ITEMS), 1)
    if total <= count:
        rest = np.arange(total)
    else:  # neighbours at both ends, for the races between them, and some from all over
        spread = np.random.default_rng(0).integers(total, size=count // 2)
        rest = np.unique(np.r_[: count // 4, total - count // 4 : total, spread])
    first = np.array(list(dict.fromkeys([0, total - 1, *corners.tolist()])))
    rest = rest[~np.isin(rest, first)].astype(np.int64)
    if ndrange.is_uneven:  # groups of one shape go in one launch
        on_edges = np.stack(np.unravel_index(rest, grid, order="F")) == np.array(grid)[:, None] - 1
        rest = rest[np.lexsort(on_edges)]
    return np.concatenate([first, rest])


def _group_of(seen: Seen, ndrange: NDRange) -> int:
    offset = ndrange.offset or (0,) * len(ndrange.sizes)
    axes = zip(seen.items[0], offset, ndrange.local or (), strict=True)
    corner = tuple((at - first) // side for at, first, side in axes)
    return int(np.ravel_multi_index(corner, group_grid(ndrange), order="F"))
