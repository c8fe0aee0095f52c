"""The family `corpus`: the functions of existing tests, changed at random."""

# Raise this version with any change that gives a seed other cases, so that a stored hunt does not resume among them.
GENERATOR = 4
