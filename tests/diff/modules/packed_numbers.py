"""struct and array store each type's limits, and refuse what lies beyond with CPython's words."""

import struct
from array import array


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except (OverflowError, struct.error) as error:
        return str(error)


LIMITS = [
    sign * 2**bits + offset for bits in (0, 7, 8, 15, 16, 31, 32, 63, 64) for sign in (1, -1) for offset in (-1, 0)
]
for code in "bBhHiIlLqQ":
    packed = [outcome(struct.pack, order + code, value) for order in "<>" for value in LIMITS]
    print(code, int.from_bytes(repr(packed).encode()) % 1_000_000_007)
    results = [outcome(array, code, [value]) for value in LIMITS]
    print(sorted({result for result in results if isinstance(result, str)}))
for value in (0.1, -0.0, 65519.9, 65520.0, 2**-25, 3e-8, 1e39, float("inf")):
    print([outcome(lambda code: struct.unpack(code, struct.pack(code, value)), ">" + code) for code in "efdD"])
record = struct.Struct("<2x?c3s4pH")
print(record, record.size, list(record.iter_unpack(record.pack(5, b"c", b"toolong", b"pascal", 513) * 2)))
items = array("d", [1.5, 2.5])
with memoryview(items) as view:
    view[0] = 4.0
    try:
        items.append(0)
    except BufferError as error:
        print(error, items * 2)
