"""Reading, assigning and deleting slices works alike for every sequence and every kind of bound."""

from array import array

BOUNDS = [None, 0, 1, 3, 6, 9, -1, -4, -9, 2**70, -(2**70)]
STEPS = [None, 1, 2, -1, -3, 2**63 - 1, -(2**70)]
SLICES = [slice(start, stop, step) for start in BOUNDS for stop in BOUNDS for step in STEPS]


def digest(results):
    return int.from_bytes(repr(list(results)).encode()) % 1_000_000_007


def assigned(make, where, length):
    items = make(range(6))
    try:
        items[where] = items if length is None else make(range(10, 10 + length))
    except ValueError as error:
        return error
    return items


def deleted(make, where):
    items = make(range(6))
    del items[where]
    return items


def shorts(items):
    return array("h", items)


for items in (list(range(6)), tuple(range(6)), range(6), range(2**64, 0, -(2**62)), shorts(range(6))):
    print(type(items).__name__, digest(items[where] for where in SLICES))
for make in (list, shorts):
    print(digest(assigned(make, where, length) for where in SLICES for length in (0, 1, 3, None)))
    print(digest(deleted(make, where) for where in SLICES))
print(digest(where.indices(length) for where in SLICES for length in (0, 5, 2**80)))
