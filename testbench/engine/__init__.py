"""The only code that imports mlir. It runs in a worker, or in the caller with `isolate=False`."""
