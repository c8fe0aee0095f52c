import dataclasses
import pickle
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from programs import SCALE

import testbench as tb
from testbench import passes
from testbench.engine.probe import find_program
from testbench.passes import LowerToLLVM, OneShotBufferize, OwnershipDealloc, Pass, Pipeline, Sparsifier
from testbench.passes.builder import Builder
from testbench.passes.named import named_pipelines
from testbench.passes.syntax import ROOT, Step, nest, parse
from testbench.toolchain import builds

NEED_OTHER_INPUT = ("dealloc", "decompose", "lower-to-llvm", "gpu-launch")
BUILDERS = [kind for name in passes.__all__ if issubclass(kind := getattr(passes, name), Builder)]


@pytest.fixture
def mlir_opt():
    if not (program := find_program("mlir-opt")):
        pytest.skip("needs the toolchain's mlir-opt")
    return lambda pipeline, source: subprocess.check_output(
        [program, f"--pass-pipeline={pipeline}"], input=source, text=True
    )


@pytest.mark.parametrize("builder", [kind for kind in BUILDERS if hasattr(kind, "_name")])
def test_builders_have_every_option_of_their_pass(builder):
    registered = builds.catalog(None)[builder._name].options
    fields = {field.name.replace("_", "-"): field for field in dataclasses.fields(builder)}
    assert set(registered) <= set(fields)
    for name, option in registered.items():
        assert all(repr(choice) in str(fields[name].type) for choice in option.choices)


@pytest.mark.slow
@pytest.mark.parametrize(
    "pipeline",
    [
        *(kind() for kind in BUILDERS[:1]),
        Sparsifier(vl=4, enable_runtime_library=False, parallelization_strategy="none"),
        OneShotBufferize(dialect_filter=["linalg", "func"], no_analysis_func_filter=[]),
        OneShotBufferize() + OwnershipDealloc(private_function_dynamic_ownership=True) + LowerToLLVM(),
        OneShotBufferize()
        + passes.ExpandRealloc(emit_deallocs=False)
        + passes.OwnershipBasedBufferDeallocation()
        + passes.BufferDeallocationSimplification()
        + passes.LowerDeallocations(),
        "cse" + Pass("canonicalize", max_iterations=3).nested("func.func"),
        *(Pipeline(name) for name in named_pipelines() if name not in NEED_OTHER_INPUT),
    ],
    ids=lambda pipeline: repr(pipeline)[:60],
)
def test_mlir_opt_accepts_the_text_and_gives_the_same_ir(pipeline, mlir_opt, toolchain):
    outcome = tb.run(SCALE, pipeline)
    # An older LLVM lacks one pass of end-to-end, and the job does without it.
    text = pipeline if int(toolchain.major) >= 22 else outcome.pipeline
    assert outcome.ir.strip() == mlir_opt(text, SCALE).strip()


def test_a_function_pass_is_nested_for_the_user(mlir_opt):
    outcome = tb.run(SCALE, OneShotBufferize() + "buffer-loop-hoisting")
    assert outcome.pipeline.endswith(",func.func(buffer-loop-hoisting))")
    assert mlir_opt(outcome.pipeline, SCALE).strip() == outcome.ir.strip()


def test_pipelines_are_values():
    pipeline = Sparsifier(vl=4) + "cse"
    assert pipeline == Pipeline("builtin.module( sparse-compiler{vl=4},\n cse )") != Sparsifier(vl=4)
    assert len({Pipeline("bufferize"), OneShotBufferize()}) == 1
    assert pickle.loads(pickle.dumps(Sparsifier(vl=4))) == dataclasses.replace(Sparsifier(), vl=4)
    assert repr(Sparsifier(vl=4)) == "Sparsifier(vl=4)"


def test_end_to_end_has_the_passes_of_the_three_pipelines_in_order():
    names = (step.name for step in Pipeline("end-to-end")._steps)
    assert all(step.name in names for step in Pipeline("bufferize", "dealloc", LowerToLLVM())._steps)


def test_no_named_pipeline_shares_a_registered_name():
    assert "sparsifier" in builds.catalog(None)
    assert not named_pipelines().keys() & builds.catalog(None).keys()


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        ("sparsifer", "did you mean 'sparsifier'"),
        ("func.func(canonicalise)", "did you mean 'canonicalize'"),
        ("sparse-codgen", "did you mean 'sparse-codegen'"),
        ("sparsifier{enable-runtime-libary=false}", "did you mean 'enable-runtime-library'"),
        ("canonicalize{max-iteration=1}", "did you mean 'max-iterations'"),
        ("sparsifier{parallelization-strategy=dense-outer}", "did you mean 'dense-outer-loop'"),
        ("sparsifier{vl=many}", "bad value for the option vl"),
        ("func.fun(cse)", "did you mean 'func.func'"),
        ("linalg-detensorize", r"func.func\(PASS\)"),
        ("builtin.module(cse", "expected ',' or"),
        ("cse{", "expected '}'"),
        ("--cse", "without dashes"),
        ("bufferize{allow-unknown-ops}", "takes no options"),
        ("", "expected a pass name"),
        (Sparsifier, r"Sparsifier\(\)"),
    ],
)
def test_a_broken_pipeline_is_the_callers_mistake(pipeline, message, isolate):
    with pytest.raises(tb.UsageError, match=message):
        tb.run(SCALE, pipeline, isolate=isolate)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"analysis_heuristics": "top-down"}, "did you mean 'analysis_heuristic'"),
        ({"analysis_heuristic": "topdown"}, "did you mean 'top-down'"),
        ({"allow_unknown_ops": "no"}, "must be a bool"),
        ({"buffer_alignment": -1}, "must be an int"),
        ({"dialect_filter": "linalg"}, "a list of names"),
    ],
)
def test_builders_check_their_options(options, message):
    with pytest.raises(tb.UsageError, match=message):
        OneShotBufferize(**options)


def test_a_pipeline_file(tmp_path):
    file = tmp_path / "mín pipeline.toml"
    file.write_bytes('\ufeffdescription = "é"\r\npipeline = """cse,\r\ncanonicalize"""\r\n'.encode())
    assert Pipeline(file) == Pipeline(str(file)) == Pipeline("cse,canonicalize")
    for text, message in (('pipline = "cse"', "did you mean"), ("schema = 2", "schema 2"), ("=", "not a TOML")):
        file.write_text(text)
        with pytest.raises(tb.UsageError, match=message):
            Pipeline(file)


names = st.from_regex(r"[a-z][a-z.-]{0,5}", fullmatch=True)
steps = st.recursive(
    st.builds(Step, names, st.sampled_from(["", "a=1 b", "l=x,y", "p={f(g,h{k=1})}"])),
    lambda inner: st.builds(Step, names, st.just(""), st.lists(inner, max_size=3).map(tuple)),
    max_leaves=6,
)


@given(st.lists(steps, max_size=4).map(tuple))
def test_text_round_trips(tree):
    assert parse(nest(ROOT, tree)) == tree


@given(st.text("ab.(){}, =", max_size=15))
def test_any_text_parses_or_is_refused(text):
    try:
        tree = parse(text)
    except tb.UsageError as error:
        assert "column" in str(error)
    else:
        assert parse(nest(ROOT, tree)) == tree


def test_a_layout_that_mlir_never_takes_for_unknown_types_is_refused():
    assert tb.run("", "one-shot-bufferize{unknown-type-conversion=infer-layout-map}").status == "rejected"
    with pytest.raises(tb.UsageError, match="unknown_type_conversion"):
        OneShotBufferize(unknown_type_conversion="infer-layout-map")
