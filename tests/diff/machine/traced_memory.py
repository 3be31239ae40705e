# tracemalloc finds the line that holds memory, and forgets what is freed.
import tracemalloc


def hoard():
    return [bytes(1000 + size) for size in range(100)]


tracemalloc.start(3)
kept = hoard()
largest = tracemalloc.take_snapshot().statistics("lineno")[0]
print(largest.traceback[0].lineno, largest.size > 100_000, tracemalloc.get_traceback_limit())
print([frame.lineno for frame in tracemalloc.get_object_traceback(kept[0])])
before, _ = tracemalloc.get_traced_memory()
del kept
after, peak = tracemalloc.get_traced_memory()
print(before - after > 100_000, peak >= before)
tracemalloc.stop()
print(tracemalloc.is_tracing(), tracemalloc.get_traced_memory(), tracemalloc.get_object_traceback(hoard()))
