"""`mlir-opt` and `mlir-runner`, served by the bindings.

A worker becomes the command: it has the command's descriptors, and exits with its code. Whatever it cannot do
exactly as the program does raises Declined before any output, and the real program takes over.
"""
