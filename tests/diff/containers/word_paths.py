# Sets, tuples, ranges, dates and products of machine numbers take paths of their own, with CPython's results.
import hashlib
import itertools
import math
import random
from datetime import date, datetime, timedelta

rng = random.Random(1)


def report(name, results):
    print(name, hashlib.sha256(repr(list(results)).encode()).hexdigest()[:16])


def attempt(function, *args):
    try:
        return function(*args)
    except (TypeError, ValueError, OverflowError) as error:
        return str(error)


def some_set():
    items = {rng.choice([k, k, k + 0.5, (k, 1), 2**70 + k]) for k in rng.choices(range(-9, 60), k=rng.randrange(40))}
    return {k for k in items if type(k) is int} if rng.random() < 0.5 else items


pairs = [(some_set(), some_set()) for _ in range(300)]
report(
    "sets",
    ((a | b, a & b, a - b, a ^ b, a <= b, list(a.copy()), attempt(min, a), attempt(max, a & b)) for a, b in pairs),
)
atoms = [0, 1, -1, True, False, 0.0, -0.0, 1.5, math.nan, "", "a", "é"]
rows = [tuple(rng.choices(atoms[: rng.choice([5, 9, 12])], k=rng.randrange(4))) for _ in range(60)]
report("order", (attempt(sorted, pair) for pair in itertools.permutations(rows, 2)))
report("words", (sorted("".join(rng.choices("aÿ中\0", k=rng.randrange(10))) for _ in range(n)) for n in range(60)))
bounds = [None, 0, 2, -3, 99, 2**62 - 1, -(2**62), 2**70]
spans = [range(0), range(10), range(9, -9, -4), range(-(2**61), 2**61 - 1, 2**59)]
report("ranges", (r[a:b:c] for r in spans for a, b, c in itertools.product(bounds, repeat=3) if c != 0))
days = [*range(-800, 800), *range(1, 3_652_059, 997), *range(3_652_000, 3_652_900)]
report("days", ((attempt(date.fromordinal, n), attempt(date.min.__add__, timedelta(n))) for n in days))
report("ordinals", (datetime(y, m, 28).toordinal() for y in (1, 4, 100, 400, 1999, 9999) for m in range(1, 13)))
report("products", (math.prod(rng.choices([2, -3, 2**40, 0.5, 1e200, True], k=rng.randrange(9))) for _ in range(300)))
report("choices", ((math.factorial(n), attempt(math.comb, n, k)) for n in range(23) for k in range(-1, 24)))
report("orderings", (list(itertools.permutations(range(n), r)) for n in range(6) for r in range(7)))
texts = ["".join(rng.choices(a + "\n\r\x0b\x1c\x1f\x85\t", [30, 30] + [1] * 7, k=90)) for a in ("ab", "aé", "a中") * 99]
report(
    "lines",
    ((s.splitlines(), s.encode().splitlines(True), s.rfind("aa"), s.rsplit("aba"), s.encode("utf-16")) for s in texts),
)
