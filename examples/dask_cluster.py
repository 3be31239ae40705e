"""Runs a Dask scheduler and two workers on this machine, moves a generator between them, and loses one in mid-job.

It needs `pip install distributed`. On CPython it leaves out the generator, which only krait can save.
"""

import contextlib
import importlib.util
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

from distributed import Client, as_completed

BLOCK = 20_000


def longest_chain(start: int) -> tuple[int, int]:
    """The most Collatz steps that a number in a block takes, and that number."""
    best = (0, start)
    for first in range(start, start + BLOCK):
        number, steps = first, 0
        while number != 1:
            number, steps = 3 * number + 1 if number % 2 else number // 2, steps + 1
        best = max(best, (steps, first))
    return best


def fibonacci() -> Iterator[int]:
    current, following = 0, 1
    while True:
        yield current
        current, following = following, current + following


def take_five(saved: bytes | None) -> tuple[int, list[int], bytes]:
    """Goes on with a saved generator, or starts one, and saves it again."""
    from krait import snapshot

    numbers = fibonacci() if saved is None else snapshot.loads(saved)
    return os.getpid(), [next(numbers) for _ in range(5)], snapshot.dumps(numbers)


@contextlib.contextmanager
def started(*arguments: str) -> Iterator[subprocess.Popen[bytes]]:
    command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
    quiet = {"DASK_LOGGING__DISTRIBUTED": "critical"}
    with subprocess.Popen([*command, "--dashboard-address", "127.0.0.1:0"], env=os.environ | quiet) as process:
        try:
            yield process
        finally:
            process.kill()


def work(client: Client, blocks: int) -> None:
    starts = range(1, blocks * BLOCK, BLOCK)
    began = time.perf_counter()
    print("longest chain:", max(client.gather(client.map(longest_chain, starts, pure=False))))
    print(f"took {time.perf_counter() - began:.2f} s", file=sys.stderr)

    if importlib.util.find_spec("krait"):
        first_process, head, saved = client.submit(take_five, None, workers="first").result()
        second_process, tail, _ = client.submit(take_five, saved, workers="second").result()
        print("generator:", head, "then", tail, "in another process:", first_process != second_process)

    victim = client.submit(os.getpid, workers="first").result()
    futures = client.map(longest_chain, starts, pure=False)
    next(as_completed(futures))
    os.kill(victim, signal.SIGKILL)
    print("with a worker killed:", max(client.gather(futures)))


def main(blocks: int) -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        address = ("--scheduler-file", os.path.join(folder, "scheduler.json"))
        stack.enter_context(started("scheduler", "--port", "0", *address))
        for name in ("first", "second"):
            options = ("--name", name, "--nthreads", "1", "--no-nanny", "--local-directory", folder)
            stack.enter_context(started("worker", *options, *address))
        with Client(scheduler_file=address[1], timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            work(client, blocks)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 50)
