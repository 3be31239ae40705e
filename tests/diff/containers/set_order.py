"""Sets of numbers iterate in CPython's order, whichever operations built them."""

import random

random.seed(11)


def any_items():
    spread = random.choice([8, 100, 10**6, 2**70])
    return [random.randrange(-spread, spread) for _ in range(random.choice([0, 1, 4, 5, 20, 90]))]


def any_operand():
    return random.choice([list, set, frozenset, dict.fromkeys])(any_items())


MAKING = ["union", "intersection", "difference", "symmetric_difference"]
for name in [*MAKING, "update", *(f"{name}_update" for name in MAKING[1:])]:
    seen = []
    for _ in range(150):
        items = set(any_items())
        for item in list(items)[::3]:
            items.discard(item)
        result = getattr(items, name)(any_operand())
        items.update(any_items())
        seen.append((result, items.copy(), hash(frozenset(items)), [items.pop() for _ in range(len(items) // 2)]))
    print(name, int.from_bytes(repr(seen).encode()) % 1_000_000_007)
print(
    {1.5, (1, 2), 2**61, -1, frozenset([3]), range(2).stop},
    {frozenset([1])} >= {frozenset([1])},
    {1} in {frozenset([1])},
)
