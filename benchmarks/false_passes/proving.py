"""What the prover says of a wrong mutant by itself. In `validate`, the search would catch most of them first."""

import re

from testbench.engine.compile.parse import parse_quietly
from testbench.engine.context import new_context
from testbench.engine.execute.interpreted import program_of
from testbench.errors import Halt
from testbench.isolation.solver import solve
from testbench.model.comparison import Effort
from testbench.refinement.comparison import compared
from testbench.refinement.ownership import OwnershipRules
from testbench.refinement.proof import Counterexample, Prover
from testbench.refinement.result import InterpretedResult
from testbench.refinement.source import DefinedRun, InterpretedSource
from testbench.refinement.subject import Subject
from testbench.refinement.trials import first_run
from testbench.solving.solver import NoProof

# A tenth of the usual budget for a proof keeps the measurement short.
EFFORT = Effort(proof_steps=20_000)
UNSOUND = ("proved", "bounded, with the witness inside", "a counterexample that does not repeat")


def _subject(text, name):
    program = program_of(parse_quietly(text.encode(), new_context()))
    return Subject(program, program.functions[name])


def proof_alone(pair, mutant, witness):
    """`witness` is the input on which `validate` found the mutant wrong, or None."""
    before, after = _subject(pair.source, pair.name), _subject(mutant, pair.name)
    try:
        source = InterpretedSource(before)
        result = InterpretedResult(before, after, OwnershipRules(before, after, pair.freeing), is_strict=False)
        if not isinstance(first := first_run(source, EFFORT, before.constants), DefinedRun):
            return "no proof"
        proof = Prover(source, result, EFFORT, lambda query: solve(query, list)).prove(first)
    except (NoProof, Halt):
        return "no proof"
    except Counterexample as found:
        run = source.run(found.trial, EFFORT.steps_in_a_run)
        outcome = compared(source, result, run, EFFORT.steps_in_a_run) if isinstance(run, DefinedRun) else None
        if outcome and outcome.is_fault:
            return "refuted"
        # A difference that rounding or an open order allows has repeated, although it is no fault.
        has_repeated = outcome and (outcome.has_rounded or outcome.verdict != "agrees")
        return UNSOUND[2] if found.is_certain and not has_repeated else "no proof"
    if proof.evidence == "proved":
        return UNSOUND[0]
    return "bounded, with the witness outside" if witness and _is_outside(witness, source, proof.claim) else UNSOUND[1]


def _is_outside(witness, source, claim):
    sizes = re.search(r"dynamic sizes up to (\d+)", claim)
    indices = re.search(r"the indices and sizes in (.*) from 0 to (\d+)", claim)
    for number, parameter in zip(witness.numbers, source.inputs.parameters, strict=True):
        if parameter.is_size and sizes and number > int(sizes[1]):
            return True
        is_bounded = indices and f"argument {parameter.argument + 1}" in indices[1].split(", ")
        if not parameter.is_size and is_bounded and not 0 <= number <= int(indices[2]):
            return True
    return witness.gap > 1 or ("vscale" in claim and witness.vscale > 2) or ("overlap" in claim and witness.overlap)
