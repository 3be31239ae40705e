"""Sorting is stable for every kind of key, and survives keys that fail or meddle."""

import random

random.seed(3)
KEYS = {
    "int": lambda: random.randrange(-20, 20),
    "big": lambda: random.randrange(-3, 3) << 62,
    "float": lambda: random.choice([0.0, -0.0, 1e300, -1e-300, float("inf"), random.random()]),
    "mixed": lambda: random.choice([1, 1.0, True, 2, -0.5]),
    "str": lambda: "".join(random.choices("a\0\xff\u0100\U00010000", k=random.randrange(10))),
    "tuple": lambda: (random.randrange(4), random.choice("abc")),
    "nested": lambda: ((random.random() < 0.5,), [random.randrange(3)]),
}
for name, make in KEYS.items():
    results = []
    for length in (0, 1, 2, 30, 700):
        keys = [make() for _ in range(length)]
        for reverse in (False, True):
            results.append(
                (sorted(keys, reverse=reverse), sorted(range(length), key=keys.__getitem__, reverse=reverse))
            )
    print(name, int.from_bytes(ascii(results).encode()) % 1_000_000_007)

print(sorted([3.0, float("nan"), 1.0, 2.0, float("nan"), 0.0]))
items = [*range(200, 0, -1), "text", *range(200)]
try:
    items.sort()
except TypeError as error:
    print(error, len(items), sum(item for item in items if item != "text"))
items = [3, 1, 2]
try:
    items.sort(key=lambda item: items.append(len(items)) or item)
except ValueError as error:
    print(error, items)
