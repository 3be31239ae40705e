"""A size that memory cannot hold is an exception, whether it is asked for at once or reached by growing."""

import array  # noqa: F401
import collections  # noqa: F401
import contextlib
import io  # noqa: F401
import itertools  # noqa: F401
import math  # noqa: F401
import os  # noqa: F401
import random  # noqa: F401
import re  # noqa: F401
import resource
import struct
import sys

from _harness import raises, survives

AT_ONCE = """
[0] * n; (0,) * n; 'a' * n; '€' * n; b'a' * n; bytearray(b'a') * n; collections.deque([0]) * n
array.array('i', [0]) * n; [0].__imul__(n); bytearray(1).__imul__(n); bytes(n); bytearray(n); bytearray().resize(n)
1 << n; 2 ** n; 10 ** n; (1).to_bytes(n); 'a'.center(n); b'a'.ljust(n); '1'.zfill(n); format(1, str(n))
format(1.0, f'.{n}f'); format('a', f'>{n}'); '%*d' % (n, 1); b'%*d' % (n, 1); '%.*f' % (n, 1.0); list(range(n))
tuple(range(n)); sorted(range(n)); [*range(n)]; struct.pack(f'{n}x'); os.urandom(n); random.getrandbits(n)
itertools.tee([], n); list(itertools.product([0], repeat=n)); list(itertools.combinations_with_replacement([0], n))
(file := io.BytesIO()).seek(n) + file.write(b'a'); (file := io.StringIO()).seek(n) + file.write('a')
io.BufferedReader(io.BytesIO(), n)
"""
for case in AT_ONCE.strip().replace("\n", "; ").split("; "):
    raises(
        f"for n in 10**12, 2**62, 2**63 - 1, 2**64:\n try: {case}\n"
        " except (MemoryError, OverflowError, ValueError, struct.error): pass\n else: break\nelse: raise MemoryError",
        MemoryError,
    )

raises("x = []\nwhile True: x = [x]", MemoryError)
survives("assert range(10**30)[10**29] == 10**29 and 'abc'[:10**30] == 'abc' and [] * 2**62 == []")
survives("assert 1 >> 10**30 == 0 == 0 << 10**30 and (-1) ** 10**30 == 1 and round(1.5, 10**30) == 1.5")
raises("math.factorial(10**30)", OverflowError)
raises("struct.calcsize('9' * 30 + 'x')", struct.error)


def grow_stack(_=None):
    sorted([0], key=grow_stack)


def nearly_full():
    """Takes all but a little of the memory, so that growth soon meets the limit."""
    # The machine stack needs address space too, and the system ends a process whose stack cannot grow.
    sys.setrecursionlimit(10**6)
    with contextlib.suppress(RecursionError):
        grow_stack()
    with open("/proc/self/statm") as file:
        used = int(file.read().split()[0]) * resource.getpagesize()
    ballast = []
    resource.setrlimit(resource.RLIMIT_AS, (used, used))
    try:
        while True:
            ballast.append(bytearray(64 << 20))
    except MemoryError:
        del ballast[-1:]
    return ballast


ballast = nearly_full()

# Small inputs whose result is too large.
for case in [
    "('a' * 10**6).replace('a', 'b' * 10**6)",
    "(b'a' * 10**6).replace(b'', b'b' * 10**6)",
    "('a' * 10**6).join([''] * 10**6)",
    "b''.join([b'a' * 10**6] * 10**6)",
    r"('\t' * 10**6).expandtabs(10**6)",
    "('a' * 10**6).translate({97: 'b' * 10**6})",
    "'%s' * 10**5 % (('a' * 10**6,) * 10**5)",
    "('{0}' * 10**5).format('a' * 10**6)",
    "repr(['a' * 10**6] * 10**5)",
    "re.sub('', 'b' * 10**6, 'a' * 10**5)",
    "import json; json.dumps(['a' * 10**6] * 10**5)",
]:
    raises(case, MemoryError, OverflowError)

for case in [
    "list(itertools.count())",
    "set(itertools.count())",
    "dict.fromkeys(itertools.count())",
    "collections.deque(itertools.count())",
    "x = [0]\nwhile True: x += x",
    "x = 'a'\nwhile True: x += x",
    "x = b'a'\nwhile True: x += x",
    "x = (0,)\nwhile True: x += x",
    "x = 3\nwhile True: x <<= x.bit_length()",
    "x = [0] * 10**6; kept = []\nwhile True: kept.append(x[:])",
    "x = 'a' * 10**6; kept = []\nwhile True: kept.append(x.upper())",
    "x = b'a' * 10**6; kept = []\nwhile True: kept.append(x[1:])",
    "x = 1 << 2**31; kept = []\nwhile True: kept += -x, ~x",
    "x = 1 << 2**30; kept = []\nwhile True: kept.append(hex(x))",
    "x = b'a' * 2**28; kept = []\nwhile True: kept.append(int.from_bytes(x))",
    "x = []\nwhile True: x = [x]",
    "x = []\nwhile True: x.append(str(len(x)))",
]:
    raises(case, MemoryError)
