import pytest

import testbench as tb


@pytest.fixture
def judged():
    """Validate a source against a copy in which each `old` has become its `new`, and give the verdicts by name."""

    def run(source, *changes, **options):
        result = source
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in result
            result = result.replace(old, new)
        return {function.name: function for function in tb.validate(source, against=result, **options).functions}

    return run
