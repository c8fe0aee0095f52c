"""The reducer's own reader and printer, held to MLIR's."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import CASES, EXAMPLES

import testbench as tb
from testbench.hunting.specimen import FAMILIES, Specimen
from testbench.ir.brackets import closing, split_list
from testbench.ir.generic import parse_generic
from testbench.ir.tree import printed
from testbench.model.case import Probes, make_case
from testbench.running.runner import rerun


def assert_round_trip(source):
    case = make_case(source, None, {"allow_unregistered": True})
    tree, resources = parse_generic(rerun(case.compile_only(probes=Probes(generic=True))).ir)
    again = tb.run(printed(tree) + resources, allow_unregistered=True)
    again.assert_ok()
    assert again.ir == rerun(case).ir


@pytest.mark.parametrize("file", [*sorted(CASES.glob("m*/*")), *sorted(EXAMPLES.glob("*.mlir"))], ids=lambda f: f.stem)
def test_files_survive(file):
    assert_round_trip(file)


@pytest.mark.slow
@settings(max_examples=25)
@given(st.sampled_from(list(FAMILIES)), st.integers(0, 10**6))
def test_generated_programs_survive(family, index):
    assert_round_trip(Specimen(family, 0, index, 20, None).generate()[0].source.text)


@settings(max_examples=40)
@given(st.lists(st.sampled_from([*'"\\\n{}()<>[],:=%^#! é', "->", "({", "}, {", "#map", "{-#"])).map("".join))
def test_any_string_survives(text):
    escaped = "".join(f"\\{byte:02X}" for byte in text.encode())
    assert_round_trip(f'''"any.op"() <{{a = "{escaped}"}}> ({{"any.end"() : () -> ()}})
        {{"b{escaped}" = affine_map<(i) -> (i)>, c = affine_set<(i) : (i >= 0)>}} : () -> ()''')


ITEMS = st.recursive(
    st.sampled_from(["a", "i -> j", "x >= 0", '","', '"\\")"']),
    lambda inner: st.builds(
        lambda pair, items: pair[0] + ", ".join(items) + pair[1],
        st.sampled_from(["()", "[]", "{}", "<>"]),
        st.lists(inner, max_size=3),
    ),
    max_leaves=8,
)


@given(st.lists(ITEMS, max_size=4))
def test_a_list_splits_into_what_was_joined(items):
    listed = ", ".join(items)
    assert split_list(listed) == items
    assert closing(f"({listed}), rest)", 0) == len(listed) + 2
