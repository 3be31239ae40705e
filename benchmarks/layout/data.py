"""The native modules for numbers and for stored data."""

import array
import bisect
import decimal
import fractions
import hashlib
import heapq
import pickle
import struct

heap = [3, 1, 2]
heapq.heapify(heap)
heapq.heappush(heap, bisect.bisect([1, 2], heapq.heappop(heap)))
print(pickle.loads(pickle.dumps({"a": [1, 2.5, (None, b"x")], "b": fractions.Fraction(1, 3) + 1})))
print((decimal.Decimal("1.25") * 3 + 1).quantize(decimal.Decimal("0.1")), array.array("d", [0]) * 2)
print(struct.unpack(">Q", struct.pack(">Q", 5)), hashlib.md5(b"x").hexdigest())
