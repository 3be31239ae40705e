"""Deep data and deep calls end in a result or a RecursionError."""

import gc
import sys


def nest(wrap, depth=200_000):
    value = None
    for _ in range(depth):
        value = wrap(value)
    return value


class Link:
    def __init__(self, rest):
        self.rest = rest


def delegate(inner):
    yield from inner or [1]


for wrap in (lambda rest: [rest], lambda rest: (rest,), lambda rest: {1: rest}):
    for operation in repr, lambda value, wrap=wrap: value == nest(wrap):
        try:
            operation(nest(wrap))
        except RecursionError:
            print("RecursionError")
for wrap in Link, delegate, lambda rest: lambda: rest:
    chain = nest(wrap)
    gc.collect()
    del chain
    print("freed")


def down(count):
    return count and 1 + down(count - 1)


sys.setrecursionlimit(300_000)
print(down(250_000))
