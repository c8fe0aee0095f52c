"""A dialect with a function, a region, a terminator and a type of its own, registered as ours are."""

import pytest

from testbench.errors import Halt
from testbench.interpret.data import index
from testbench.interpret.machine import Machine, Settings
from testbench.interpret.program import Program
from testbench.interpret.registry import BUILT_IN, Registry, Trait
from testbench.interpret.speculation import may_be_speculated
from testbench.ir.types import IntegerType

MODULE = """"builtin.module"() ({
  "my.routine"() <{function_type = (!my.word<8>) -> !my.word<8>, sym_name = "f"}> ({
  ^bb0(%x: !my.word<8>):
    %r = "my.twice"(%x) ({
    ^bb0(%y: !my.word<8>):
      %z = "arith.muli"(%y, %y) : (!my.word<8>, !my.word<8>) -> !my.word<8>
      "my.yield"(%z) : (!my.word<8>) -> ()
    }) : (!my.word<8>) -> !my.word<8>
    "my.yield"(%r) : (!my.word<8>) -> ()
  }) : () -> ()
}) : () -> ()
"""


@pytest.fixture
def registry():
    # Making a program loads the built-in dialects.
    Program(MODULE)
    registry = Registry(BUILT_IN)
    registry.declare("my.routine", traits=Trait.FUNCTION)
    registry.terminators("my.yield")
    registry.dialect_type("!my.word", lambda parameters: IntegerType(int(parameters)))

    @registry.operation("my.twice", traits=Trait.SPECULATABLE, steps=100)
    def twice(machine, op, value):
        return machine.run_region(op.regions[0], machine.run_region(op.regions[0], [value]))

    return registry


def test_a_registered_dialect_runs_with_its_types_and_traits(registry):
    program = Program(MODULE, registry)
    machine, function = Machine(program, Settings()), program.functions["f"]
    (result,) = machine.run(function, [index(5)])
    assert result.array == 5**4 % 2**8
    assert function.function_type.inputs == (IntegerType(8),)
    assert [op.name for op in function.walk() if may_be_speculated(op)] == ["my.twice", "arith.muli"]
    assert machine.steps == 105


def test_one_registry_leaves_the_others_alone(registry):
    assert Trait.FUNCTION not in Program(MODULE).functions["f"].traits


def test_what_a_variant_lacks_is_unsupported_in_its_words(registry):
    registry.variant("on bytes", ("my.twice",), lambda op: op.type == IntegerType(8))
    program = Program(MODULE, registry)
    with pytest.raises(Halt, match=r"no operation my\.twice on bytes"):
        Machine(program, Settings()).run(program.functions["f"], [index(5)])
