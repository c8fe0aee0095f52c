"""`validate`: many functions in, and for each a verdict on what a pipeline did to it."""
