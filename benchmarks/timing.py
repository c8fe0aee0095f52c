"""Measuring two things side by side, and printing their ratio."""

import statistics
import time


def medians(*contenders, rounds, calls=1):
    """Seconds per call. The contenders take turns, so that a busy moment slows them all."""
    samples = [[] for _ in contenders]
    for _ in range(rounds + 1):
        for contender, own in zip(contenders, samples, strict=True):
            started = time.perf_counter()
            for _ in range(calls):
                contender()
            own.append((time.perf_counter() - started) / calls)
    # The first round warms up.
    return [statistics.median(own[1:]) for own in samples]


def report(work, ours, baseline, *, at_most=None):
    verdict = "" if at_most is None else f"target {at_most:.2f}: {'met' if ours / baseline <= at_most else 'MISSED'}"
    print(
        f"{work:42} {ours * 1e3:10.4f} ms / {baseline * 1e3:10.4f} ms = {ours / baseline:5.2f}  {verdict}", flush=True
    )
