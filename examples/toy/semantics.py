"""What the toy dialect's operations and types mean."""

import numpy as np

from testbench.semantics import operation, represent


@operation("toy.scale")
def scale(x, *, factor):
    return x * factor


@operation("toy.relu")
def relu(x):
    return np.maximum(x, 0)


@represent("!toy.fixed")
def fixed(parameters):
    return "i32"


@operation("toy.mul")
def mul(x, y):
    return x.astype(np.int64) * y >> 8


@operation("toy.repeat")
def repeat(x, *, times, regions):
    for _ in range(times):
        (x,) = regions[0](x)
    return x
