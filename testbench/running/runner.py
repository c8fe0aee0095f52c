"""Running one Case and checking what it gives, without regard to its reference."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import replace

from testbench.errors import Error, Failed, Status, UsageError
from testbench.model.budget import Budget
from testbench.model.case import Case, Probes
from testbench.model.outcome import Outcome
from testbench.plumbing.displayable import shorten_interrupt
from testbench.running.explain import check_files_usable
from testbench.running.session import Session
from testbench.toolchain import builds

PRINTED_SO_FAR = "printed_so_far"
# A minimum, a maximum or a comparison can drop the NaN or the -1 that poison reads as.
_CAN_HIDE_POISON = re.compile(
    r"llvm\.fcmp|llvm\.intr\.(?:minnum|maxnum|smax|umin|vector\.reduce\.(?:fmin|fmax|smax|umin))\b"
    # An integer minimum or maximum that was expanded.
    r'|llvm\.icmp "\w+" (%\w+), (%\w+) .*\n.*llvm\.select %\w+, (?:\1, \2|\2, \1) '
)
# These make very large numbers, very small ones, and zeros, which is what fresh memory most often holds.
_OTHER_FILLS = (0x7B, 0xFB, 0x00)


def run_case(case: Case, *, in_place: bool = True) -> Outcome:
    """Run a Case and apply its `check`, its `expect` and its budget.

    With `in_place`, the caller's memref arguments show what the compiled code wrote.
    """
    outcome = _run_once(case, in_place)
    is_checked = case.expect is not None or case.check is not None
    if case.sanitize and is_checked and case.probes.memory.fill is None:
        for other in with_other_fills(outcome):
            if other.status is not Status.OK:
                return other
    return held_to_budget(outcome, case.budget) if case.sanitize else outcome


def held_to_budget(outcome: Outcome, budget: Budget) -> Outcome:
    """The Outcome after its counts were held to the budget. A failure stays as it is."""
    if outcome.status is not Status.OK or not budget.is_set:
        return outcome
    assert outcome.memory, "a budget implies the memory checker"
    held = replace(outcome, phase="check", _case=replace(outcome._case, budget=budget))
    excess = budget.excess(outcome.memory)
    # The numbers are right, so a reference has nothing to say about which pass is to blame.
    return replace(held, status=Status.MISMATCH, message=excess, _baseline=None) if excess else held


def with_other_fills(outcome: Outcome) -> Iterator[Outcome]:
    """Yield the Outcomes of a successful job, run again with other bytes in fresh memory.

    Nothing is yielded unless its code has an operation that could have hidden a read of the first fill.
    """
    if outcome.status is not Status.OK or not _CAN_HIDE_POISON.search(outcome.ir or ""):
        return
    for fill in _OTHER_FILLS:
        yield _run_once(outcome._case.with_memory(fill=fill), in_place=False)


def _run_once(case: Case, in_place: bool) -> Outcome:
    with contextlib.closing(Session(case)) as session:
        try:
            outcome = _execute(session, case, in_place)
        except UsageError as mistake:
            raise mistake from None
        except KeyboardInterrupt as interrupt:
            # A notebook shows this, since it is all that tells how far the program got.
            vars(interrupt)[PRINTED_SO_FAR] = session.printed()[0]
            shorten_interrupt(interrupt)
            raise
        except Exception as error:
            failed = session.failure(error).outcome
            check_files_usable(failed, failed._case.args)
            return failed
    return _apply_checks(outcome, case)


def rerun(case: Case) -> Outcome:
    """Run a Case on copies of its memref arguments, so that it can be run more than once."""
    return run_case(case, in_place=False)


def reprinted(case: Case, *, generic: bool = False) -> str | None:
    """The source as its compiler prints it with no pass run, or None if it does not parse."""
    return rerun(case.compile_only(pipeline=case.pipeline._without_passes(), probes=Probes(generic=generic))).ir


def refused(case: Case, reason: str) -> Outcome:
    """An `unsupported` Outcome for a Case that cannot be run, with `reason` as its message.

    Among many cases or toolchains, one that does not fit is a result to report rather than the caller's mistake.
    """
    toolchain = builds.probe(builds.locate(case.toolchain))
    return Outcome(Status.UNSUPPORTED, "passes", reason, str(case.pipeline), toolchain=toolchain, _case=case)


def _execute(session: Session, case: Case, in_place: bool) -> Outcome:
    session.parse()
    if case.entry is None:
        session.run_passes()
        return session.outcome()
    from testbench.values.views import copied_arguments

    # The caller's mistakes come first, so that they do not hide behind a crash of the compiler.
    signature = session.signature(case.entry)
    args = signature.with_words_read(case.args)
    arguments = signature.encode(args)
    # The Outcome repeats the call later, when the code or the caller may have overwritten the originals.
    before = copied_arguments(args, arguments.memrefs)
    session.remember_call(case.entry, before)
    if arguments.memrefs and not in_place:
        arguments = signature.encode(copied_arguments(args, arguments.memrefs))
    session.run_passes()
    session.load()
    values = session.call(signature, arguments)
    if case.probes.repeats:
        session.time_kernel(signature, before)
    session.unload()
    return session.outcome(values, [array.copy() for array in arguments.memrefs.values()])


def _apply_checks(outcome: Outcome, case: Case) -> Outcome:
    try:
        if case.check is not None:
            outcome.assert_filecheck(case.check, on="ir" if case.entry is None else "stdout")
        if case.expect is not None:
            outcome.assert_close(*case.expect, rtol=case.rtol, atol=case.atol)
    except Failed as failure:
        return failure.outcome
    except UsageError:
        raise
    except (Error, OSError) as error:
        return replace(outcome, status=Status.INTERNAL_ERROR, phase="check", message=str(error))
    return outcome if case.check is None and case.expect is None else replace(outcome, phase="check")
