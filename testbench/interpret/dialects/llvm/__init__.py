"""The part of the `llvm` dialect that has no pointers: arithmetic, vectors, aggregates and branches."""
