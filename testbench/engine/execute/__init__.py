"""From LLVM-dialect IR to calls of compiled functions."""
