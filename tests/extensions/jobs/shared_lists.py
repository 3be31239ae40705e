"""Lists that C code has seen stay readable while compiled code stores numbers in them, and act as other lists do."""

import json
import pickle

import msgpack
import numpy as np


def churn(items, turns):
    for turn in range(turns):
        items[turn % 8] = turn * 1000
        items.append([turn / 3])
        if turn % 5000 == 0:
            assert msgpack.unpackb(msgpack.packb(items)) == items
        items.pop()


plain, shared = [0] * 8, [0] * 8
for turn in range(50_000):
    plain[turn % 8] = turn
churn(shared, 100_000)
assert np.array(shared).tolist() == [turn * 1000 for turn in range(99_992, 100_000)]

changes = [
    lambda items: items.insert(1, 7000),
    lambda items: items.extend(range(5000, 5003)),
    lambda items: items.extend({4000: 0, 2.5: 0}),
    lambda items: items.sort(reverse=True),
    lambda items: items.__setitem__(slice(0, 2), [3000, 0.5]),
    lambda items: items.__imul__(2),
    lambda items: items.clear(),
    lambda items: items.__iadd__([2000, 3, 0, -(2**62), 0.25]),
]
shared, plain = [1000, 1.5], [1000, 1.5]
for change in changes:
    change(shared), change(plain)
    assert np.array(shared, object).tolist() == shared == plain

# The items are now objects, where an ordinary list holds tagged words.
uses = [
    lambda items: [{value: index for index, value in enumerate(plain)}[item] for item in items],
    lambda items: (sorted(items), sum(items), min(items), set(items), hash(tuple(items)), json.dumps(items)),
    lambda items: ("abcd"[items[1]], [*range(items[2], items[1])], "ab" * items[1], "abcd"[items[2] : items[1]]),
    lambda items: (f"{items[0]:x} {items[4]:.1f}", "%d %s" % (items[0], items[4]), bytes(items[1:3]), chr(items[0])),
    lambda items: [(item + 1, item * item, -item, item // 2, item**2, abs(item), bool(item)) for item in items],
    lambda items: (pickle.dumps(items), items.index(3), 0 in items, items[0] in range(3000), round(items[4])),
]
for use in uses:
    assert repr(use(shared)) == repr(use(plain)), (use(shared), use(plain))
