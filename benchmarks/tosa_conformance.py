"""Holds the interpreter's TOSA to the reference model, on generated programs for each operator.

Usage: tosa_conformance.py BIN [PROGRAMS]. BIN is the folder of programs of an environment that has `tosa-tools`.
"""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np

import testbench as tb

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from tosa_programs import GENERATORS, generated, returning

# This runs in that environment. Each program gets a process of its own, since a zero divisor kills the model.
MODEL = """
import json, os, subprocess, sys
from tosa_tools.tosa_reference_model import GraphStatus, run
for text in json.load(sys.stdin):
    serialised = subprocess.run([sys.argv[1], "--serialize"], input=text.encode(), capture_output=True)
    if (child := os.fork()) == 0:
        outputs, status = run(serialised.stdout, []) if serialised.returncode == 0 else ([], None)
        answer = [one.tobytes().hex() for one in outputs] if status == GraphStatus.TOSA_VALID else str(status)
        print("answer", json.dumps(answer), flush=True)
        os._exit(0)
    if os.waitpid(child, 0)[1]:
        print('answer "killed"', flush=True)
"""
SEPARATOR = "\n// -----\n"


def answers_of_the_model(folder, texts):
    """For each program the bytes of its results, or a word for why it has none."""
    command = [folder / "python", "-c", MODEL, folder / "tosa-translate"]
    done = subprocess.run(command, input=json.dumps(texts), capture_output=True, text=True, check=True)
    return [json.loads(line.partition(" ")[2]) for line in done.stdout.splitlines() if line.startswith("answer ")]


def outcomes(folder, name, count):
    """The model's results stand as the result of a pass, so integers must be exact and floats within their bounds."""
    texts, models = zip(*(generated(name, seed) for seed in range(count)), strict=True)
    answers, results = answers_of_the_model(folder, texts), []
    for text, like, answer in zip(texts, models, answers, strict=True):
        arrays = (
            np.frombuffer(bytes.fromhex(data), one.dtype).reshape(one.shape)
            for data, one in zip(answer, like, strict=True)
        )
        results.append(text if isinstance(answer, str) else returning(list(arrays)))
    verdicts = tb.validate(SEPARATOR.join(texts), against=SEPARATOR.join(results), prove=False).functions
    for seed, (answer, judged) in enumerate(zip(answers, verdicts, strict=True)):
        expected = "undefined" if isinstance(answer, str) else "agrees"
        if judged.verdict != expected:
            print(f"{name}, seed {seed}: {answer if isinstance(answer, str) else 'valid'}, and we say {judged}")
        yield expected if judged.verdict == expected else "apart"


def main(folder, count):
    counts = {name: Counter(outcomes(folder, name, count)) for name in GENERATORS}
    total, unseen = sum(counts.values(), Counter()), [name for name, one in counts.items() if not one["agrees"]]
    print(f"{len(counts)} operators: {total['agrees']} programs agree, {total['undefined']} are undefined for both")
    print(f"{total['apart']} are apart, and {len(unseen)} operators were never compared", *unseen)
    return not (total["apart"] or unseen)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    sys.exit(not main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) == 3 else 20))
