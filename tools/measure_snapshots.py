"""Prints the time and size of a snapshot of 100,000 suspended generators. Run it with krait."""

import resource
import time
from collections.abc import Callable, Iterator
from importlib import import_module

snapshot = import_module("krait.snapshot")


def running_total(start: int) -> Iterator[int]:
    total = 0
    for number in range(start, start + 10):
        total += number
        yield total


def best_of_five[T](name: str, work: Callable[[], T]) -> T:
    times = []
    for _ in range(5):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    print(f"{name}: {min(times):.2f} s")
    return result


jobs = [running_total(start) for start in range(100_000)]
for job in jobs:
    next(job)
data = best_of_five("dumps", lambda: snapshot.dumps(jobs))
print(f"size: {len(data):,} bytes; peak memory so far: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB")
restored = best_of_five("loads", lambda: snapshot.loads(data))
best_of_five("clone", lambda: snapshot.clone(jobs))
assert list(map(list, restored)) == list(map(list, jobs))
