"""Each mutation makes programs that MLIR verifies, and that differ from their parent."""

import contextlib
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from testbench.errors import Halt
from testbench.hunting.corpus import arithmetic, loops, preconditions
from testbench.hunting.corpus.editing import Mutant, NoFit, function_named
from testbench.hunting.corpus.effects import effects
from testbench.hunting.corpus.mutants import MUTATIONS, mutants
from testbench.hunting.corpus.population import CASES_IN_A_ROUND, Offspring, Population
from testbench.hunting.corpus.survey import Program, Seed
from testbench.hunting.features import features_of, plainer_texts
from testbench.ir.generic import parse_generic
from testbench.ir.tree import printed
from testbench.judging.comparer import Comparer
from testbench.model.case import make_case

LOOP = """
func.func @f(%buffer: memref<4xf32>, %t: tensor<4x4xf32>, %n: index) -> f32 {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %start = arith.constant 2.0 : f32
  %row = affine.apply affine_map<(d0) -> (d0 floordiv 2)>(%n)
  %corner = tensor.extract %t[%row, %zero] : tensor<4x4xf32>
  %sum = scf.for %i = %zero to %n step %one iter_args(%partial = %start) -> f32 {
    %x = memref.load %buffer[%i] : memref<4xf32>
    %is_less = arith.cmpf olt, %partial, %corner : f32
    %next = arith.addf %partial, %x : f32
    %kept = arith.select %is_less, %next, %x : f32
    memref.store %kept, %buffer[%i] : memref<4xf32>
    scf.yield %kept : f32
  }
  return %sum : f32
}"""
SCALARS = "func.func @f(%a: i32) -> i32 { %r = arith.addi %a, %a : i32 return %r : i32 }"
VECTORS = """
func.func @f(%a: vector<2x3xi8>) -> vector<2x3xi8> {
  %ones = arith.constant dense<1> : vector<2x3xi8>
  %sum = arith.addi %a, %ones overflow<nsw, nuw> : vector<2x3xi8>
  return %sum : vector<2x3xi8>
}"""
SHUFFLE = """
func.func @f(%a: vector<4xi8>) -> vector<4xi8> {
  %r = vector.shuffle %a, %a [0, 1, 2, 7] : vector<4xi8>, vector<4xi8>
  return %r : vector<4xi8>
}"""
NEST = """
func.func @f(%grid: memref<4x4xi32>, %lanes: vector<4xi32>) {
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to 4 {
      %sum = vector.reduction <add>, %lanes : vector<4xi32> into i32
      affine.store %sum, %grid[%i, %j] : memref<4x4xi32>
    }
  }
  return
}"""
TWO_LOOPS = """
func.func @f(%x: i32) {
  %buffer = memref.alloca() : memref<4xi32>
  affine.for %i = 0 to 4 { affine.store %x, %buffer[%i] : memref<4xi32> }
  affine.for %i = 0 to 4 { %y = affine.load %buffer[%i] : memref<4xi32> }
  return
}"""
PARENTS = {"vector_types": SCALARS, "permutation": SHUFFLE, "bound": NEST, "unknown_subscript": NEST, "masked": NEST}
PARENTS |= dict.fromkeys(("fewer_flags", "equal_sizes", "uneven_constant"), VECTORS)


@pytest.fixture(scope="module")
def comparer():
    with Comparer(make_case("", None, {})) as comparer:
        yield comparer


def generic(text, comparer):
    comparer.load_source(text.encode(), "test")
    return comparer.extract(None)


def verified(text, comparer):
    """The text as MLIR prints it, or None if it does not verify."""
    try:
        return comparer.load_source(text.encode(), "test", reprints=True).reprinted
    except Halt:
        return None


def mutated(text, mutate, count):
    """The finished roots that this many seeds give."""
    root, _ = parse_generic(text)
    for seed in range(count):
        mutant = Mutant(root, "f", function_named(root, "f"), random.Random(seed))
        with contextlib.suppress(NoFit):
            mutate(mutant)
            yield mutant.finished()


@pytest.mark.parametrize("mutate", MUTATIONS, ids=lambda mutate: mutate.__name__)
def test_a_mutation_makes_new_valid_programs(mutate, comparer):
    text = generic(PARENTS.get(mutate.__name__, LOOP), comparer)
    made = [verified(printed(root), comparer) for root in mutated(text, mutate, 12)]
    assert len([one for one in made if one not in (None, verified(text, comparer))]) >= 4


def test_new_index_arithmetic_verifies_in_each_dialect(comparer):
    text = generic(SCALARS.replace("i32", "index"), comparer)
    roots = [root for root in mutated(text, arithmetic.step_in_between, 100) if verified(printed(root), comparer)]
    names = {op.name for root in roots for op in root.walk()}
    assert {"affine.apply", "index.cmp", "arith.cmpi"} <= names and len(roots) > 90


def test_a_write_mostly_goes_between_two_uses_of_its_buffer(comparer):
    def is_between_the_loops(root):
        first, second = (n for n, op in enumerate(function_named(root, "f").body) if op.name == "affine.for")
        return second > first + 1

    roots = mutated(generic(TWO_LOOPS, comparer), preconditions.write_in_between, 60)
    assert sum(map(is_between_the_loops, roots)) > 35


def test_a_scaled_subscript_is_a_feature_that_shrinking_can_remove(comparer):
    texts = [generic(printed(root), comparer) for root in mutated(generic(NEST, comparer), loops.unknown_subscript, 8)]
    scaled = [text for text in texts if "a semi-affine map" in features_of(text)]
    assert 0 < len(scaled) < len(texts)
    for text in scaled:
        plain = [one for one in plainer_texts(text) if "a semi-affine map" not in features_of(one)]
        assert plain and all(verified(one, comparer) for one in plain)


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_a_seed_fixes_a_line_of_mutants(comparer, seed):
    def descendant():
        program, chance = Program(generic(LOOP, comparer), "f"), random.Random(seed)
        for _ in range(3):
            valid = next(one for one in mutants(program, program, chance) if verified(one.text, comparer))
            program = valid._replace(text=comparer.extract(None))
        return program

    assert descendant() == descendant()


def test_moving_an_operation_is_an_effect(comparer):
    text = generic(LOOP, comparer)
    hoisted = LOOP.replace("    %is_less = arith.cmpf olt, %partial, %corner : f32\n", "")
    hoisted = hoisted.replace("  %sum =", "  %is_less = arith.cmpf olt, %start, %corner : f32\n  %sum =")
    assert len(effects(text, generic(hoisted, comparer)) - effects(text, text)) == 2


def test_parents_are_those_that_the_pipeline_changes_and_that_do_something_new():
    seeds = [Seed(Program(f"{n}\n", "f"), frozenset([n]) if n < 30 else None) for n in range(1000)]
    population = Population(seeds, 0, {})
    first = [population.parents(index)[0] for index in range(CASES_IN_A_ROUND)]
    assert sum(int(parent.text) < 30 for parent in first) > 70
    for index in range(CASES_IN_A_ROUND):
        is_new = index % 2
        offspring = Offspring(Program("new\n" if is_new else "old\n", "f"), frozenset([100 + index if is_new else 0]))
        population.record(index, offspring, has_failed=False)
    second = {population.parents(CASES_IN_A_ROUND + index)[0].text for index in range(CASES_IN_A_ROUND)}
    assert "new\n" in second and "old\n" not in second


def test_the_few_programs_that_the_pipeline_changes_keep_a_share_when_they_are_spent():
    seeds = [Seed(Program(f"{n}\n", "f"), frozenset([n]) if n < 2 else None) for n in range(1000)]
    population = Population(seeds, 0, {})
    for index in range(10 * CASES_IN_A_ROUND):
        population.parents(index)
        population.record(index, Offspring(), has_failed=False)
    last = [population.parents(10 * CASES_IN_A_ROUND + index)[0] for index in range(CASES_IN_A_ROUND)]
    assert sum(int(parent.text) < 2 for parent in last) > 15
