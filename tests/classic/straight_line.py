"""Straight-line code of every kind has the listing of Python 3.7."""
import dis
import io
import math
import re


def documented(a, b=2):
    "A docstring is constant 0."
    return None, 1, 1.0, True, -1, "text", b"bytes", 1000 * 1000, a


def operators(a, b):
    c = a + b - a * b / a // b % a ** b @ a << b >> a & b | a ^ b
    c += 1
    c **= -a
    return +a, ~b, not c, a < b, a >= b, a in b, a not in b, a is b, a is not None


def items(a, b):
    a[b] = a[0]
    a[1:2] = a[b:]
    a[::2] = a[:b:b]
    a[b] += 1
    a.size += 1
    del a[b], a.size, b


def containers(a, b):
    c = [1, 2, 3], [a, b], (a, b), {a, b}, {}, {"k": a}, {"x": a, "y": b + 1}, {a: 1, b: 2}
    first, *rest = c
    a, b = b, a
    a, b, c = b, c, a
    a = b = c
    a, b = 0, 1
    a, b, c = 4, 5, 6
    (a, b), c = c
    a.x, a.y = b, c


def calls(a, b):
    a.append(b)
    math.sqrt(a.real)
    a.sort(key=b)
    print(a, b, sep="")
    a(*b)
    a(*b, **a)
    a(**b)
    a.b.c(1)(2)
    return a(
        b,
        1)


def formats(a, b):
    return f"{a} and {b!r} at {a:>{b}} or {b!s:4}"


def closures(z, a):
    def inner(b=1, *, c=2):
        nonlocal z
        z = a
        return lambda: a + b

    return inner


def imports():
    global total
    import os.path
    from math import e as euler
    total = euler, os
    raise ValueError(total) from None


def delegates(a):
    b = yield from a
    yield


async def awaits(a):
    return await a


class Child(dict):
    def __init__(self):
        super().__init__()
        super(Child, self).clear()


MODULE = """\
"A module."
from math import *
class Point(object):
    "A class."
    size = 2
    def grow(self):
        self.size += 1
a, b = 1, 2
a, b = b, a
print(Point().grow())
"""
LONG = "".join("v%d = %d\n" % (number, number + 1000) for number in range(258))


def listing(code):
    file = io.StringIO()
    dis.dis(code, file=file)
    return re.sub(r" at 0x[^>]*", "", file.getvalue())


for code in (
    documented, operators, items, containers, calls, formats, closures, imports, delegates, awaits, Child.__init__,
    MODULE,
):
    print(listing(code))
print(listing(LONG)[-600:])

chain = delegates(iter("ab"))
print([(chain.gi_frame.f_lasti, next(chain)) for _ in range(3)], chain.gi_frame.f_lasti)
dis.disassemble(chain.gi_code, chain.gi_frame.f_lasti)
try:
    operators(1, "")
except TypeError as error:
    dis.distb(error.__traceback__.tb_next)
