"""From source to the IR that a pipeline leaves."""
