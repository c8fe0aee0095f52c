"""Holds `validate` against upstream's tests and mlir-tv's pairs: validate_conformance.py SUITE [PAIRS].

SUITE has upstream's tests under `ir/`. PAIRS has `equal/` and `different/`, each with NAME.src.mlir and NAME.tgt.mlir.
"""

import re
import sys
from collections import Counter
from pathlib import Path

import suites
from conformance import require

import testbench as tb

FEWEST_THAT_AGREE_AFTER_CSE = 2000
FEWEST_COMPARED_UNDER_LIT = 1550
# Each function of our sample that differs under its test's own command, with the test in lit_tests/known-faults that
# has its cause.
READ = {
    "index_switch": "index-switch-on-32-bits",
    "minimumf": "expanded-minimum-of-two-zeros",
    "maximumf": "expanded-minimum-of-two-zeros",
    "truncf_f32_to_f4E2M1FN": "f4-truncation-loses-the-sign",
    "truncf_vector_f32_to_f4E2M1FN": "f4-truncation-rounds-ties-away",
    "gemm": "promotion-of-one-operand-to-a-full-tile",
    "remove_dim_result_uses": "result-size-from-a-summed-index",
    "fuse_tileable_op_rank_reducing": "fusion-into-a-partial-forall",
    "fuse_tileable_op_through_bbarg": "fusion-into-a-partial-forall",
    "pad_and_hoist_init": "hoisted-pad-keeps-the-offset",
    "softmax_memref": "softmax-tiled-along-its-sum",
    "SDDMM_block": "custom-reduce-restarts",
    "sparse_push_back": "push-back-without-capacity",
    "f3": "narrow-bitcast-shifts-too-far",
    "f1ext": "narrow-bitcast-extends-the-wrong-sign",
    "multitile_sizes_dynamic": "tile-sizes-of-an-empty-dimension",
    "bar": "no fault: the test's own script replaces this public function",
}
# The same for groups of functions, by a pattern for their names.
READ_IN_GROUPS = {
    "maximumf_vector": "expanded-minimum-of-two-zeros",
    "softmax": "softmax-tiled-along-its-sum",
    "scaling_truncf_vector_f16_.*": "f4-truncation-rounds-ties-away",
    "(shli|shrui)_(scalar|vector)": "wide-shift-by-zero",
    "extf_.*E8M0.*|scaling_extf_.*|scaling_truncf_f32_.*": "smallest-exponent-widens-to-zero",
    "hoist_vector_broadcasts.*": "hoisted-broadcast-reads-the-first-value",
    "mem_use_.*|hoist_vector_transfer_pairs_disjoint.*": "hoisted-transfer-carries-lanes-out-of-bounds",
    "hoist_basic_vector_xfer_pair.*": "no fault: the script does not ask to keep transfers in loops that may not run",
    "coalesce_inner|tensor_loops.*|trip_one_loops": "coalesced-empty-loops",
}
IS_READ = re.compile("|".join([*READ, *READ_IN_GROUPS])).fullmatch


def through_cse(suite):
    validation = tb.validate(suite / "ir", "cse")
    functions = [function for function in validation.functions if function.name]
    counts = Counter(function.verdict for function in functions)
    yield require(counts["agrees"] >= FEWEST_THAT_AGREE_AFTER_CSE, f"{len(functions)} functions by cse: {dict(counts)}")
    accused = [str(function) for function in functions if function.verdict == "differs"]
    yield require(not accused, "cse is accused of nothing", accused)


def under_lit(suite):
    run = suites.ours(suite / "ir", suite, "-Dvalidate=1", "-Dallow_unchecked=1")
    compared, others = map(int, re.search(r"(\d+) function\(s\) compared, and (\d+) not", run.printed).groups())
    share = f"{compared} of {compared + others} functions ({compared / (compared + others):.0%})"
    yield require(compared >= FEWEST_COMPARED_UNDER_LIT, f"-Dvalidate=1 compares {share}")
    accused = {name: re.findall(r": @(\S+): (?:differs|failed)", output) for name, output in run.outputs.items()}
    unread = [f"{test}: @{name}" for test, names in accused.items() for name in names if not IS_READ(name)]
    yield require(not unread, "each function that differs has a known fault", unread)
    yield require(any("pad_and_hoist_init" in names for names in accused.values()), "@pad_and_hoist_init differs")
    broken = [test for test, verdict in run.verdicts.items() if verdict != "PASS" and not accused[test]]
    yield require(not broken, "no other test fails", broken)


def verdict_on_pair(source):
    """A pair differs if any of its functions does, and agrees only if all of them do."""
    result = source.with_name(source.name.replace(".src.", ".tgt."))
    verdicts = {function.verdict for function in tb.validate(source, against=result).functions}
    return next(one for one in ("differs", "failed", "unsupported", "undefined", "agrees") if one in verdicts)


def pairs(folder, wanted, least_share):
    verdicts = {source.name: verdict_on_pair(source) for source in sorted(folder.glob("*.src.mlir"))}
    others = [f"{name}: {verdict}" for name, verdict in verdicts.items() if verdict != wanted]
    right = len(verdicts) - len(others)
    claim = f"{right} of the {len(verdicts)} {folder.name} pairs get `{wanted}`"
    return require(bool(verdicts) and right >= least_share * len(verdicts), claim, others)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    results = []
    if len(sys.argv) == 3:
        results.append(pairs(Path(sys.argv[2], "different"), "differs", 0.95))
        results.append(pairs(Path(sys.argv[2], "equal"), "agrees", 0.9))
    suite = Path(sys.argv[1]).resolve()
    sys.exit(not all([*results, *under_lit(suite), *through_cse(suite)]))
