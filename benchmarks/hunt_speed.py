"""A hunt's rate beside the same cases as stock processes, and its memory over many cases: hunt_speed.py [SUITE].

With a SUITE, its `ir/` is the corpus of a hunt through `cse`.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
from timing import medians, report

import testbench as tb
from testbench.hunting.campaign import workers_for
from testbench.hunting.corpus.editing import function_named
from testbench.hunting.corpus.population import CASES_IN_A_ROUND, Population
from testbench.hunting.corpus.survey import read_corpus, survey
from testbench.hunting.lowering import lowerings
from testbench.hunting.specimen import FAMILIES, Specimen
from testbench.hunting.tasks import examine
from testbench.ir.generic import parse_generic
from testbench.ir.reader import read_type
from testbench.judging.comparer import Comparer
from testbench.passes import Pipeline
from testbench.saving.driver import Driver
from testbench.saving.saved import LitTest

SAMPLE, LONG = 100, int(os.environ.get("CASES", "10000"))
cores, toolchain = len(os.sched_getaffinity(0)), tb.run("").toolchain


def as_processes(source, pipeline):
    """With the arguments written into the program beforehand, and without the memory checker."""
    options = {"capture_output": True, "check": False, "env": {"LLVM_DISABLE_SYMBOLIZATION": "1"}}
    compiled = subprocess.run([toolchain.program("mlir-opt"), f"--pass-pipeline={pipeline}"], input=source, **options)
    if compiled.returncode == 0:
        runner = [toolchain.program("mlir-runner"), "--entry-point-result=void", "-O0"]
        runner.append(f"--shared-libs={toolchain.runtime_libraries['c_runner_utils']}")
        subprocess.run(runner, input=compiled.stdout, **options)


def zero_arguments(module, entry):
    types = map(read_type, function_named(module, entry).signature[0])
    return [np.zeros([2 if size is None else size for size in getattr(type_, "shape", None) or ()]) for type_ in types]


def runs_to_its_end(source, lowering):
    try:
        return tb.run(source, lowering, entry="main", timeout=2).status == "ok"
    except tb.UsageError:
        # This lowering leaves some of the operations as they are.
        return False


def stock_runs(specimen):
    """The programs and pipelines with which stock tools would judge this case. There are none if they cannot."""
    with Comparer(specimen.template) as comparer:
        trial = specimen.run(comparer)
        generic = comparer.extract(None) if trial.is_validated and trial.outcome.phase == "check" else ""
    if not trial.is_validated:
        test = LitTest(trial.outcome, "case")
        return [(test.case.source.data, test.outcome.pipeline)] if test.is_stock and not test.outcome.repairs else []
    # Stock tools have no judge but the same program without the pass, and get one input where a hunt tries several.
    if trial.outcome.phase != "check":
        return []
    module, _ = parse_generic(generic)
    driver = Driver(module, trial.outcome._verdict.name, zero_arguments(module, trial.outcome._verdict.name))
    source = driver.printing_elements([])
    lowering = next((one for one in lowerings(generic, ()) if runs_to_its_end(source, one)), None)
    if lowering is None or driver.name != "main":
        return []
    return [(source.encode(), lowering), (source.encode(), specimen.pipeline + lowering)]


def rate(family, specimens, cases_in_a_task, target=None):
    with workers_for(None, cores) as (pool, _, idle):
        pairs = [(one, runs) for one, runs in zip(specimens, pool.map(stock_runs, specimens), strict=True) if runs]
        ours = [[one for one, _ in pairs[n : n + cases_in_a_task]] for n in range(0, len(pairs), cases_in_a_task)]
        theirs = [run for _, runs in pairs for run in runs]
        times = medians(
            lambda: list(pool.map(lambda task: examine(task, idle=idle), ours)),
            lambda: list(pool.map(lambda run: as_processes(*run), theirs)),
            rounds=3,
        )
    report(f"{family}, each of {len(pairs)} cases", *(seconds / len(pairs) for seconds in times), at_most=target)


def long_hunt(family, *flags):
    with tempfile.TemporaryDirectory() as folder:
        words = [sys.executable, "-m", "testbench", "hunt", "--no-reduce", f"--family={family}", f"--cases={LONG}"]
        started, record, megabytes = time.perf_counter(), Path(folder, "hunt.json"), []
        hunt = psutil.Popen([*words, *flags, "-o", folder], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while hunt.poll() is None:
            if record.exists() and LONG / 10 <= json.loads(record.read_text())["cases"] < LONG - 100:
                megabytes.append(sum(one.memory_info().rss for one in (hunt, *hunt.children())) >> 20)
            time.sleep(0.5)
        seconds, counts = time.perf_counter() - started, json.loads(record.read_text())["counts"]
    print(f"{family}: {LONG / seconds / cores:.1f} cases a second for each core; {counts}")
    print(f"{family}: the hunt and its server hold {megabytes[0]} MB after a tenth, and {megabytes[-1]} MB at the end")


for name in FAMILIES:
    rate(name, [Specimen(name, 0, index, 20, None) for index in range(SAMPLE)], 1)
    long_hunt(name)
for corpus in (Path(suite, "ir") for suite in sys.argv[1:]):
    first = Specimen("corpus", 0, 0, 20, None, pipeline=Pipeline("cse"))
    population = Population(
        survey(read_corpus([corpus], corpus), first.template, None, False, None, lambda _: None), 0, {}
    )
    rate("corpus", [replace(first, index=n, parents=population.parents(n)) for n in range(CASES_IN_A_ROUND)], 5, 0.08)
    long_hunt("corpus", f"--corpus={corpus}", "-p", "cse")
