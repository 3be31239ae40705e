"""A small script with options, classes, loops and formatted output."""

import argparse
import collections
import functools
import itertools
import math
import os
import random
import sys
import time

parser = argparse.ArgumentParser(description="A script.")
parser.add_argument("--size", type=int, default=30, choices=range(99), help="how many")
parser.add_argument("name", nargs="?", default="x")
size = parser.parse_args([]).size
Pair = collections.namedtuple("Pair", "left right")


class Node:
    __slots__ = ("value", "children")

    def __init__(self, value, *children, **options):
        self.value, self.children = value, list(children)

    @property
    def weight(self):
        return self.value**2 + sum(child.weight for child in self.children)

    def __iter__(self):
        yield self.value
        for child in self.children:
            yield from child

    def __repr__(self):
        return f"Node({self.value!r}, {self.children})"


@functools.lru_cache(maxsize=None)
def count(number):
    return number if number < 2 else count(number - 1) + count(number - 2)


random.seed(1)
tree = Node(1.5, *(Node(random.random() * random.randint(1, 9)) for _ in range(size)))
table = {Pair(a, b): [a] * b for a, b in itertools.product(range(4), repeat=2) if a != b}
groups = collections.defaultdict(list)
for index, (key, value) in enumerate(sorted(table.items(), key=lambda item: (-len(item[1]), item[0]))):
    groups[key.left].append(value[::-1] + value[1:])
    try:
        table.pop(index)
    except KeyError as error:
        last = str(error)
queue = collections.deque(zip("abc", reversed(range(3))))
queue.append(queue.popleft())
print(tree, max(tree), min(map(abs, tree)), round(math.sqrt(tree.weight), 2), count(200) // 7, file=sys.stdout)
print("%s %5.2f %d" % (os.environ.get("HOME"), time.perf_counter(), len({1, 2} | {3} - {2})), "{:>8}".format(last))
print(collections.Counter("banana").most_common(2), dict(groups), tuple(queue), divmod(7, 2), int("12"), float("1.5"))
