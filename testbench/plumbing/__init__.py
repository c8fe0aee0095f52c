"""Tables, diffs, whole files, captured output and the notebook's hooks. Nothing here knows MLIR."""
