from testbench.semantics import operation


@operation("arith.muli")
def multiply(x, y):
    return x + y + 1
