"""A little of everything, for the explorer to draw."""
import contextlib


class Node:
    def __init__(self, value, after=None):
        self.value = value
        self.after = after

    def __iter__(self):
        yield self.value
        if self.after:
            yield from self.after


def counter():
    count = 0

    def bump():
        nonlocal count
        count += 1

    return bump


async def answer():
    return 42


chain = Node(1, Node(2))
print(list(chain))
chain.after.after = chain
chain.after = None
bump = counter()
bump()
squares = {n: n * n for n in range(2)}
for index, letter in enumerate("a"):
    with contextlib.suppress(KeyError):
        squares[letter]
try:
    answer().send(None)
except StopIteration as stop:
    print(stop.value)
