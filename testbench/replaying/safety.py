"""Keeping a report's code from reaching the machine, as far as reading it can."""

import re

from testbench.model.case import Case

_DECLARED = re.compile(r"^\s*(?:llvm|func)\.func (?:\w+ )*@(\S+?)\(.*[^{\s]$|(llvm\.inline_asm)", re.MULTILINE)
# MLIR's own runtime, without its file readers and writers, and the parts of libc that lowerings call.
_HARMLESS = re.compile(
    r"(?!.*(?:Reader|Writer|Filename))(?:_mlir_ciface_\w+|print[A-Z]\w*|sparse[A-Z]\w+|mlirAsync\w+|mgpu\w+"
    r"|delSparseTensor|end\w+Insert|memrefCopy|rt(?:clock|[sd]?rand)|malloc|aligned_alloc|free|abort|puts"
    r"|(?:a?(?:sin|cos|tan)h?|atan2|erfc?|expm?[12]?|log(?:1p|2|10)?|cbrt|sqrt|pow|floor|ceil|round\w*|trunc)f?)"
)


def why_not_interpreted(case: Case) -> str | None:
    """Refuse code that names a sparse tensor's file, which is the interpreter's only way to reach the machine."""
    uses = "getTensorFilename" in case.source.text
    return "the report's code is not run, because it uses getTensorFilename" if uses else None


def why_not_run(printed_ir: str) -> str | None:
    """Refuse IR, as MLIR has printed it, that has assembly or declares a function not known to be harmless."""
    for function, assembly in _DECLARED.findall(printed_ir):
        if not _HARMLESS.fullmatch(function):
            return f"the report's code compiles, but it is not run, because it uses {function or assembly}"
    return None
