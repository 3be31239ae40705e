"""Times single operations on two interpreters, and prints a table with krait's worst first.

    run.py PYTHON KRAIT [NAME...]

Each .txt file here has sections. `[name]` starts one, `$ code` sets it up, and any other line is a statement to time.
A section whose set-up uses `n` is run at a small and a large size. Times are CPU times; the two interpreters take
turns on each statement, and each keeps its best.
"""

import json
import math
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

SIZES = (10, 10_000)
ROUNDS = 3
ROUND_SECONDS = 0.002
# Each pass of the loop repeats the statement, so that the loop itself hardly counts.
REPEATS = 4


def cases() -> Iterator[tuple[str, str, int, str]]:
    """Each statement, after its section's name, set-up and size."""
    for file in sorted(Path(__file__).parent.glob("*.txt")):
        for name, body in re.findall(r"(?ms)^\[([\w ]+)\]\n(.*?)(?:\n\n|\Z)", file.read_text("utf-8")):
            lines = body.splitlines()
            setup = "\n".join(line[2:] for line in lines if line.startswith("$ "))
            for size in SIZES if re.search(r"\bn\b", setup) else (0,):
                yield from ((name, setup, size, line) for line in lines if not line.startswith("$ "))


def time_loop(loop: Callable[[int], None], count: int) -> float:
    start = time.process_time()
    loop(count)
    return time.process_time() - start


def serve() -> None:
    """Answers each request with the seconds that one run of its statement takes."""
    prepared, timed, count = None, None, 1
    namespace: dict[str, Any] = {}
    for request in sys.stdin:
        setup, size, statement = json.loads(request)
        if prepared != (setup, size):
            prepared, namespace = (setup, size), {"n": size, "__name__": "operations"}
            exec(setup, namespace)
        if timed != request:
            exec("def loop(passes):\n for _ in range(passes):\n" + f"  {statement}\n" * REPEATS, namespace)
            timed, count = request, 1
            while (seconds := time_loop(namespace["loop"], count)) < ROUND_SECONDS / 4:
                count *= 4
            count = math.ceil(count * ROUND_SECONDS / seconds)
        print(time_loop(namespace["loop"], count) / count / REPEATS, flush=True)


def ask(worker: subprocess.Popen[str], request: str) -> float:
    assert worker.stdin and worker.stdout
    print(request, file=worker.stdin, flush=True)
    return float(worker.stdout.readline() or sys.exit(f"{worker.args} failed on {request}"))


def compare(python: str, krait: str, names: list[str]) -> None:
    pipe = subprocess.PIPE
    workers = [subprocess.Popen([program, __file__], stdin=pipe, stdout=pipe, text=True) for program in (python, krait)]
    rows = []
    for name, setup, size, statement in cases():
        if not names or any(word == name or word in statement for word in names):
            request = json.dumps([setup, size, statement])
            rounds = [[ask(worker, request) for worker in workers] for _ in range(ROUNDS)]
            theirs, ours = map(min, zip(*rounds))
            rows.append((theirs / ours, name, statement.replace("|", "\\|"), size or "", theirs * 1e9, ours * 1e9))
    for worker in workers:
        worker.communicate()
    print("| Speed-up | Section | Statement | n | CPython (ns) | krait (ns) |")
    print("| ---: | --- | --- | ---: | ---: | ---: |")
    for row in sorted(rows, key=lambda row: row[0]):
        print("| {:.2f}x | {} | `{}` | {} | {:,.0f} | {:,.0f} |".format(*row))
    mean = math.exp(sum(math.log(row[0]) for row in rows) / len(rows))
    slow = sum(row[0] < 0.8 for row in rows)
    print(f"\n{len(rows)} operations: geometric mean {mean:.2f}x, {slow} below 0.8x")


if __name__ == "__main__":
    compare(sys.argv[1], sys.argv[2], sys.argv[3:]) if sys.argv[1:] else serve()
