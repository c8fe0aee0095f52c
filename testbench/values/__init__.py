"""Python values to and from the buffers that compiled code works on. Nothing here imports mlir."""
