"""Running the interpreter's semantics on terms in the place of numbers, and asking a solver about those terms."""
