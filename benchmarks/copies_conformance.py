"""Holds `copies` against the bufferized IR of generated programs: copies_conformance.py [COUNT [MODELS]].

Each program goes through the passes that its family chose, and again through `end-to-end`. MLIR's own output says
how many copies and allocations there are. With a folder of MODELS, this also times `copies` on its `resnet.mlir`.
"""

import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from conformance import require

import testbench as tb
from testbench.copying.reasons import UNEXPLAINED
from testbench.hunting.generators.choices import Choices
from testbench.hunting.specimen import FAMILIES

COPY = re.compile(r"\bmemref\.copy |\bbufferization\.clone ")
ALLOCATION = re.compile(r"\bmemref\.alloca?\(|\bbufferization\.clone ")


def faults_in(source, found):
    """What is wrong with an explanation, in words."""
    ir, lines = tb.run(source, found.pipeline).ir, source.split("\n")
    if ir is None:
        yield f"it is explained, and MLIR fails: {tb.run(source, found.pipeline)}"
        return
    for entries, pattern in ((found.copies, COPY), (found.allocations, ALLOCATION)):
        if len(entries) != len(pattern.findall(ir)):
            yield f"{len(entries)} are listed, and the IR has {len(pattern.findall(ir))} of {pattern.pattern}"
        for entry in entries:
            if entry.why == UNEXPLAINED or not entry.line:
                yield f"unexplained: {entry}"
            elif entry.reason == "conflict" and not (entry.lines and "%" in lines[entry.lines[0] - 1]):
                yield f"no read: {entry}"


def checked(index):
    """The count of each reason in one program, and its faults."""
    made = FAMILIES["bufferize"].generate(Choices(f"bufferize/0/{index}", {}))
    reasons, faults = Counter(), []
    # With copy-before-write, MLIR reads uninitialised memory at a call, and so crashes or not by chance.
    is_left_to_chance = "copy-before-write" in str(made.pipeline) and "call @" in made.source
    for pipeline in ["end-to-end"] if is_left_to_chance else [made.pipeline, "end-to-end"]:
        try:
            found = tb.copies(made.source, pipeline)
        except tb.Failed as failure:
            reasons["jobs that MLIR itself fails"] += 1
            faults += [f"case {index}: {failure}"] * (tb.run(made.source, pipeline).status == "ok")
            continue
        reasons.update(copy.reason for copy in found.copies)
        faults += [f"case {index}: {fault}" for fault in faults_in(made.source, found)]
    return reasons, faults


def median_seconds(work):
    seconds = []
    for _ in range(15):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


def compare_speed(model):
    def command(name):
        words = [sys.executable, "-m", "testbench", name, model, "-p", "bufferize"]
        return lambda: subprocess.run(words, check=True, capture_output=True)

    ways = {
        "as a command": (command("copies"), command("run")),
        "in a warm process": (lambda: tb.copies(model), lambda: tb.run(model, "bufferize")),
    }
    for way, (explaining, bufferizing) in ways.items():
        ratio = median_seconds(explaining) / median_seconds(bufferizing)
        print(f"{way}, copies takes {ratio:.2f} times as long as bufferizing {model.name}")


def main(count=1000, models=None):
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(checked, range(int(count)), chunksize=10))
    faults = [fault for _, found in results for fault in found]
    print(*faults[:20], f"copies: {dict(sum((reasons for reasons, _ in results), Counter()))}", sep="\n")
    if models:
        compare_speed(Path(models, "resnet.mlir"))
    return require(not faults, f"each copy and allocation in {count} programs is listed with a reason")


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
