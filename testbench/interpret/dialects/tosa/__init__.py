"""TOSA, as version 1.0 of its specification has it. What that calls an error or unpredictable is undefined."""
