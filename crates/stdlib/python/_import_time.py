"""Reports how long each import takes, for -X importtime."""

# The stubs describe CPython's public names only.
# mypy: disable-error-code="attr-defined"

import _frozen_importlib as bootstrap
import builtins
import posix
import sys
import time

find_and_load = bootstrap._find_and_load
plain_import = builtins.__import__

# For each import under way, the microseconds that the imports inside it have taken.
inner_times = [0]


def report(own: object, total: object, name: str) -> None:
    line = f"import time: {own:>9} | {total:>10} | {'  ' * (len(inner_times) - 1)}{name}\n"
    posix.write(2, line.encode(errors="backslashreplace"))


def timed(name: str, importer: object) -> object:
    start = time.perf_counter_ns()
    inner_times.append(0)
    try:
        return find_and_load(name, importer)
    finally:
        total, inner = (time.perf_counter_ns() - start) // 1000, inner_times.pop()
        inner_times[-1] += total
        report(total - inner, total, name)


def noting_repeats(
    name: str, globals: object = None, locals: object = None, fromlist: object = (), level: int = 0
) -> object:
    if level == 0 and name in sys.modules:
        report("cached   ", "cached    ", name)
    return plain_import(name, globals, locals, fromlist, level)  # type: ignore[arg-type]


def start(level: int) -> None:
    posix.write(2, b"import time: self [us] | cumulative | imported package\n")
    bootstrap._find_and_load = timed
    if level == 2:
        vars(builtins)["__import__"] = noting_repeats
