"""`sweep`: one kernel in many configurations."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Unpack

from testbench.errors import Status, UsageError
from testbench.model.case import make_case
from testbench.model.keywords import RunOptions
from testbench.passes.pipeline import PipelineLike
from testbench.running.pool import Pool
from testbench.sweeping import combinations
from testbench.sweeping.axes import Axes
from testbench.sweeping.causes import Result, wanted_runs
from testbench.sweeping.combinations import Values
from testbench.sweeping.results import Sweep
from testbench.sweeping.sweeper import Configuration, Sweeper, configured
from testbench.sweeping.timing import ranks, timed

Vary = Mapping[str, Sequence[object] | None]

_MOST_FURTHER = 500


def configurations(
    source: object,
    pipeline: PipelineLike = "sparsifier",
    *,
    alias: str | None = None,
    vary: Vary | None = None,
    pairwise: bool = False,
    **options: Unpack[RunOptions],
) -> list[Configuration]:
    """The configurations that `sweep` would run with these arguments, for use with `pytest.mark.parametrize`."""
    axes = Axes(make_case(source, pipeline, options), alias, vary)
    return configured(axes, _planned(axes, pairwise))


def _planned(axes: Axes, pairwise: bool) -> list[Values]:
    return (combinations.pairwise if pairwise else combinations.every)(axes.values)


def sweep(
    source: object,
    pipeline: PipelineLike = "sparsifier",
    *,
    alias: str | None = None,
    vary: Vary | None = None,
    pairwise: bool = False,
    time: bool = False,
    allow_unchecked: bool = False,
    workers: int | None = None,
    progress: Callable[[str], None] | None = None,
    **options: Unpack[RunOptions],
) -> Sweep:
    """Run a case with each encoding of the `alias` and each value of the options in `vary`. See docs/sweeps.md."""
    if time:
        options.setdefault("opt_level", 2)
    case, report = make_case(source, pipeline, options | {"isolate": True}), progress or (lambda _: None)
    axes = Axes(case, alias, vary)
    if time and case.entry is None:
        raise UsageError("time needs an entry: without one, nothing is executed")
    further: list[Result] = []
    with Pool(workers) as pool:
        judge = Sweeper(case, axes, pool, report)
        results = judge.planned(_planned(axes, pairwise))
        while (wanted := pairwise and wanted_runs([*results, *further], axes.values)) and len(further) < _MOST_FURTHER:
            further += judge.further(wanted[: _MOST_FURTHER - len(further)])
    finished = _finished(results, time, report)
    return Sweep(finished, judge.name, tuple(further), _is_confirmed=not wanted, _allows_unchecked=allow_unchecked)


def _finished(results: Sequence[Result], time: bool, report: Callable[[str], None]) -> tuple[Result, ...]:
    """The results, each with the first that gave the same IR, and with the time of that IR if it is asked for."""
    first_with_ir = {result.outcome.ir: result for result in reversed(results) if result.outcome.ir}
    correct = (result.outcome for result in results if time and result.outcome.status is Status.OK)
    to_time = {one.ir: one._case for one in correct if one.ir and not (one.gpu and one.gpu.backend == "emulated")}
    times = timed(to_time, report)
    ranked, finished = ranks(times), []
    for result in results:
        ir = result.outcome.ir or ""
        first = first_with_ir.get(ir, result)
        one = replace(result, same_ir_as=None if first is result else first.values)
        if ir in times and result.outcome.status is Status.OK:
            one = replace(one, kernel_seconds=times[ir].best, kernel_spread=times[ir].spread, rank=ranked[ir])
        elif ir in to_time and result.outcome.status is Status.OK:
            one = replace(one, unchecked="failed when timed")
        finished.append(one)
    return tuple(finished)
