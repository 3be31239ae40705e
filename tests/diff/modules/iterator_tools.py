"""The iterators of itertools and builtins yield CPython's items, and resume where a pickle left off."""

import copy
import itertools as it
import operator
from collections import deque

for size in range(5):
    for r in range(6):
        pools = (it.permutations, it.combinations, it.combinations_with_replacement)
        results = [list(function(range(size), r)) for function in pools] + [list(it.product(range(size), repeat=r))]
        print(size, r, int.from_bytes(repr(results).encode()) % 1_000_000_007)
print([(key, "".join(group)) for key, group in it.groupby("aAbccCa", str.lower)], list(it.batched("abcde", 2)))
print(list(it.accumulate([1, 2, 3], operator.mul, initial=5)), list(it.zip_longest("ab", "", "xyz", fillvalue=0)))
print(list(it.islice(it.cycle("abc"), 1, 9, 3)), list(it.pairwise(it.chain("ab", [], "c"))), it.count(2**62 - 1, 0.5))
source = iter(range(10))
print(list(it.islice(source, 1, 6, 3)), next(source), list(it.islice(source, 2, 1)), next(source))
first, second = it.tee(range(200))
print(sum(it.islice(first, 130)), sum(copy.copy(first)), sum(second), sum(first))

SOURCES = [[1, 2, 3], (1, 2, 3), range(3), range(2**64, 2**64 + 3), {1: 2, 3: 4}.items(), deque("abc")]
for iterator in [
    *map(iter, SOURCES),
    *map(reversed, SOURCES),
    iter({1, 2}),
    enumerate("ab", 2**62 - 1),
    zip("ab", "cd"),
]:
    next(iterator)
    print(type(iterator).__name__, operator.length_hint(iterator), list(copy.deepcopy(iterator)), list(iterator))
