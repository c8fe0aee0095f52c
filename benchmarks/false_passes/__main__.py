"""Measures how often `validate` is fooled: python benchmarks/false_passes SUITE [WRONG_MUTANTS_OF_EACH_KIND].

It damages the real results of the passes in SUITE's `ir/` and `loops/`, and prints each wrong mutant that survives.
"""

import contextlib
import itertools
import os
import random
import re
import shlex
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from damage import KINDS, mutants
from proving import UNSOUND, proof_alone
from truth import Truth

import testbench as tb
from testbench.errors import Halt
from testbench.ir.generic import parse_generic
from testbench.ir.source import read_source
from testbench.ir.tree import printed
from testbench.judging.chunk import ChunkCheck
from testbench.judging.comparer import Comparer
from testbench.lit.validating import LIT_EFFORT
from testbench.model.case import make_case
from testbench.model.comparison import Compare, Effort
from testbench.passes.flags import read_command_line
from testbench.passes.freeing import Freeing, freeing_after
from testbench.passes.pipeline import Pipeline
from testbench.passes.syntax import leaves
from testbench.validating.files import split

EFFORTS = {"default": Effort(), "lit": LIT_EFFORT}
TARGETS = {"default": 0.995, "lit": 0.97}
TARGET_OF_A_KIND, FEWEST_MUTANTS = 0.95, 2000
# More from one function would count one cause of survival many times.
MOST_OF_A_KIND_IN_A_FUNCTION = 4
# Few of the suite's own results have frees, or loops that matter. So its linalg functions are also lowered to get some.
TO_LOOPS = Pipeline("bufferize", "dealloc", "convert-linalg-to-loops")
SCARCE_KINDS = ("dropped free", "loop made parallel")


class Pair(NamedTuple):
    file: str
    name: str
    source: str
    result: str
    freeing: Freeing
    is_lowered_to_loops: bool


def pipelines_in(file):
    """The passes of each RUN line that starts with `mlir-opt %s`."""
    if "Linalg" in file.parts:
        yield TO_LOOPS
    commands = re.findall(r"RUN: *mlir-opt ([^|\n]*)", re.sub(r"\\\n// *RUN:", "", file.read_text()))
    for command in dict.fromkeys(commands):
        with contextlib.suppress(tb.UsageError, ValueError):
            flags = read_command_line(shlex.split(command)).flags
            yield Pipeline(*(flag.pipeline for flag in flags if flag.gives_passes))


def pairs_in(file):
    """The functions that the file's passes change, and that `validate` finds right. A result in `llvm` is left out."""
    pairs = {}
    for pipeline, chunk in itertools.product(pipelines_in(file), split(read_source(file))):
        case = make_case("", pipeline, {"allow_unregistered": True})
        with contextlib.suppress(tb.UsageError, Halt), Comparer(case) as before, Comparer(case) as after:
            result = ChunkCheck(chunk, case, LIT_EFFORT).compile().ir
            if result is None or "spirv." in result or '"llvm.func"' in result:
                continue
            remaining = after.load_source(result.encode(), "<result>").has_callers
            for name in before.load_source(chunk.source.data, file.name).has_callers.keys() & remaining.keys():
                freeing = freeing_after(leaves(pipeline._steps))
                pair = Pair(file.name, name, before.extract(name), after.extract(name), freeing, pipeline is TO_LOOPS)
                if pair.source != pair.result and '"llvm.' not in pair.result and "sparse_tensor." not in pair.source:
                    pairs[pair.source, pair.result] = pair
    return sorted(pairs.values(), key=lambda pair: (pair.name, pair.source, pair.result))


def measured(pair, kinds):
    """For each wrong mutant of the result: its kind, its verdicts, the prover's word, and a description."""
    root, _ = parse_generic(pair.result)
    chance, found = random.Random(pair.source), []
    candidates = {
        kind: list(mutants(root, kind)) for kind in kinds if kind in SCARCE_KINDS or not pair.is_lowered_to_loops
    }
    with contextlib.suppress(Halt, StopIteration), Comparer(make_case("", None, {})) as comparer:

        def verdict(text, effort):
            return comparer.compare(Compare(pair.name, effort, freeing=pair.freeing), text.encode())

        function = next(op for op in parse_generic(pair.source)[0].body if op.symbol == pair.name)
        comparer.load_source(pair.source.encode(), pair.file)
        if not any(candidates.values()) or verdict(pair.result, LIT_EFFORT).verdict != "agrees":
            return []
        truth = Truth(pair.name, pair.source, pair.result, function.signature[0], pair.freeing is Freeing.LEFT)
        for kind, every in candidates.items() if truth.calls else ():
            valid = (one for one in chance.sample(every, len(every)) if comparer.reads(one.text.encode()))
            for mutant in itertools.islice(valid, MOST_OF_A_KIND_IN_A_FUNCTION):
                if why := truth.why_wrong(mutant.twin):
                    verdicts = {name: verdict(mutant.text, effort) for name, effort in EFFORTS.items()}
                    changes = set(mutant.text.splitlines()) ^ set(printed(root).splitlines())
                    about = "\n  ".join([f"{pair.file} @{pair.name}: {kind}: {why}", *sorted(changes)])
                    headlines = {name: f"{one.verdict}: {one.headline}" for name, one in verdicts.items()}
                    found.append((kind, headlines, proof_alone(pair, mutant.text, verdicts["default"].witness), about))
    return found


def main(suite, most_of_a_kind):
    files = sorted(file for folder in ("ir", "loops") for file in (suite / folder).rglob("*.mlir"))
    wrong, proofs, caught = Counter(), Counter(), {name: Counter() for name in EFFORTS}
    with ProcessPoolExecutor(workers := len(os.sched_getaffinity(0))) as pool:
        pairs = [pair for found in pool.map(pairs_in, files) for pair in found]
        random.Random(0).shuffle(pairs)
        for start in range(0, len(pairs), batch := 16 * workers):
            kinds = [kind for kind in KINDS if wrong[kind] < most_of_a_kind]
            for found in pool.map(measured, pairs[start : start + batch], itertools.repeat(kinds)):
                for kind, verdicts, proof, about in found:
                    proofs[proof] += 1
                    wrong[kind] += 1
                    missed = {name: one for name, one in verdicts.items() if not one.startswith("differs")}
                    for name in EFFORTS.keys() - missed.keys():
                        caught[name][kind] += 1
                    if missed or proof in UNSOUND:
                        print(f"survives {missed or proof}\n  {about}", flush=True)
    print("the prover alone:", ", ".join(f"{count} {word}" for word, count in proofs.most_common()))
    return report(wrong, caught) and not any(proofs[word] for word in UNSOUND)


def report(wrong, caught):
    print(f"{'damage':20} {'wrong':>6} {'default':>8} {'lit':>8}")
    for kind in [*sorted(wrong), "all"]:
        count = wrong.total() if kind == "all" else wrong[kind]
        shares = (f"{(one.total() if kind == 'all' else one[kind]) / count:8.1%}" for one in caught.values())
        print(f"{kind:20} {count:6}", *shares)
    is_enough = wrong.total() >= max(FEWEST_MUTANTS, 5 * max(wrong.values()))
    meets_all = all(caught[name].total() >= target * wrong.total() for name, target in TARGETS.items())
    meets_each = all(one[kind] >= TARGET_OF_A_KIND * count for one in caught.values() for kind, count in wrong.items())
    return is_enough and meets_all and meets_each


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    sys.exit(not main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) == 3 else 380))
