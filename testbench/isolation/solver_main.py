"""The script that becomes the solver's process. It answers each line of JSON on its input with one on its output."""

import importlib
import json
import resource
import signal
import sys
from typing import Any

_MOST_BYTES = 2 << 30
# The count of polls is what limits a query. This only ends one in which the solver has stopped polling.
_MOST_SECONDS = 15


def _answer(bitwuzla: Any, text: str, most_polls: int) -> tuple[str, int, dict[str, str]]:
    """The result, how often the solver asked whether to stop, and the bits of each variable in a model."""
    polls = 0

    def should_stop() -> bool:
        nonlocal polls
        polls += 1
        return polls > most_polls

    options = bitwuzla.Options()
    options.set(bitwuzla.Option.PRODUCE_MODELS, True)
    parser = bitwuzla.Parser(bitwuzla.TermManager(), options)
    parser.parse(text, True, False)
    solver = parser.bitwuzla()
    solver.configure_terminator(should_stop)
    result = str(solver.check_sat())
    variables = [one for one in parser.get_declared_funs() if one.sort().is_bv()] if result == "sat" else []
    return result, polls, {one.symbol(): solver.get_value(one).value(2) for one in variables}


def main() -> None:
    sys.path.append(sys.argv[1])
    bitwuzla = importlib.import_module("bitwuzla")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if not 0 <= resource.getrlimit(resource.RLIMIT_AS)[0] <= _MOST_BYTES:
        resource.setrlimit(resource.RLIMIT_AS, (_MOST_BYTES, _MOST_BYTES))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    for line in sys.stdin:
        signal.setitimer(signal.ITIMER_PROF, _MOST_SECONDS)
        try:
            answer = _answer(bitwuzla, *json.loads(line))
        except bitwuzla.BitwuzlaException as error:
            answer = f"refused: {error}", 0, {}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
