"""OrderedDict keeps CPython's order through any mix of changes, and notices one during iteration."""

import copy
import random
from collections import OrderedDict

random.seed(4)
entries, seen = OrderedDict(), []
for turn in range(3000):
    key, last = random.randrange(12), random.random() < 0.5
    match random.randrange(6):
        case 0 | 1:
            entries[key] = turn
        case 2:
            seen.append(entries.pop(key, None))
        case 3 if key in entries:
            entries.move_to_end(key, last)
        case 4 if entries:
            seen.append(entries.popitem(last))
        case _:
            seen.append((entries.setdefault(key), list(reversed(entries.items()))))
print(int.from_bytes(repr(seen).encode()) % 1_000_000_007, entries, entries.values(), dict(entries))
backwards = OrderedDict(reversed(entries.items()))
print(entries == backwards, entries == dict(backwards), entries.keys() == backwards.keys(), {0: 1} | backwards)
print(copy.deepcopy(entries) == entries.copy(), isinstance(entries.keys(), type({}.keys())))
try:
    for key in entries:
        entries.move_to_end(key)
except RuntimeError as error:
    print(error)
