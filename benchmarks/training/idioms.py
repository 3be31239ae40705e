"""The loops that programs are made of, for the compiler's profile."""

import abc
import asyncio
import collections
import contextlib
import dataclasses
import enum
import functools
import heapq
import math
import random
import string
import threading

CHANCE = random.Random(1)
WORDS = ["".join(CHANCE.choices(string.ascii_lowercase, k=CHANCE.randint(2, 9))) for _ in range(3000)]
TEXT = " ".join(CHANCE.choices(WORDS, k=60_000))


@dataclasses.dataclass(frozen=True, order=True)
class Point:
    x: float
    y: float

    def __add__(self, other):
        return Point(self.x + other.x, self.y + other.y)


class Colour(enum.Enum):
    RED, GREEN, BLUE = range(3)


class Shape(abc.ABC):
    def __init__(self, size):
        self._size = size

    @property
    def size(self):
        return self._size

    @abc.abstractmethod
    def area(self): ...


class Square(Shape):
    def __init__(self, size=1, *, parts=()):
        super().__init__(size)
        self.parts = list(parts)

    def area(self):
        return self.size**2 + sum(part.area() for part in self.parts)

    def walk(self):
        yield self
        for part in self.parts:
            yield from part.walk()


def logged(function):
    @functools.wraps(function)
    def wrapper(*values, **keywords):
        return function(*values, **keywords)

    return wrapper


@logged
def nest(depth, width=2):
    return Square(depth, parts=[nest(depth - 1, width=width) for _ in range(width if depth else 0)])


@contextlib.contextmanager
def holding(lock):
    with lock:
        yield


def objects():
    for _ in range(12):
        root = nest(11)
        root.area()
        for shape in root.walk():
            shape.owner = root if isinstance(shape, Shape) and not hasattr(shape, "name") else None


def errors():
    counts, lock = {}, threading.Lock()
    for number in range(150_000):
        try:
            with holding(lock):
                counts[number % 50_000] += int(WORDS[number % 3000], 30)
        except (KeyError, ValueError):
            counts[number % 50_000] = 0


def text():
    for _ in range(6):
        counts, lengths, report = collections.defaultdict(int), {}, ""
        for word in TEXT.split():
            counts[word] += 1
            lengths[word[:2]] = lengths.get(word[:2], 0) + len(word.strip().upper().replace("A", "&a;"))
        for word, count in sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])):
            report += f"{word!r:12} {count:5d} {count / 7:.2f}" + ",".join(str(ord(letter)) for letter in word)
        sum(letter.isalpha() and letter in "aeiou" for letter in TEXT)


def search():
    seen, waiting, best = {(0, 0)}, collections.deque([(0, 0)]), []
    while waiting:
        x, y = waiting.popleft()
        heapq.heappush(best, (CHANCE.random(), x, y))
        for step in {(x + 1, y), (x, y + 1), (x - 1, y)} - seen:
            if 0 <= min(step) and max(step) < 350:
                seen.add(step)
                waiting.append(step)
    while best:
        heapq.heappop(best)


def numbers():
    state, total = 1, 0.0
    for number in range(1, 400_000):
        state = (state * 6364136223846793005 + 1) & 0xFFFFFFFFFFFFFFFF
        quotient, remainder = divmod(number, 7)
        total += math.sqrt(quotient) + round(number / 7) + abs(remainder - 3) + (state >> 60)
    rows = [[float(row * column % 7) for column in range(90)] for row in range(90)]
    [[sum(a * b for a, b in zip(row, column)) for column in zip(*rows)] for row in rows]

    @functools.cache
    def paths(across, down):
        return paths(across - 1, down) + paths(across, down - 1) if across and down else 1

    paths(150, 150)


def patterns():
    subjects, found = [Point(1, 2), (1, 2, 3), {"a": 1}, "text", Colour.RED], set()
    for number in range(200_000):
        match subjects[number % 5]:
            case Point(x=1) as point:
                found.add(point + Point(number % 99, 0.5))
            case (first, *rest):
                found.add((*rest[::-1], first))
            case {"a": value}:
                found.add(Colour(value).name)
            case str() | Colour.RED:
                found.discard(number)


async def tasks():
    async def produce(count):
        for number in range(count):
            await asyncio.sleep(0)
            yield number

    async def consume(queue):
        async for number in produce(20):
            await queue.put(number)
            await queue.get()

    queue = asyncio.Queue(50)
    await asyncio.gather(*(consume(queue) for _ in range(3000)))


for work in objects, errors, text, search, numbers, patterns, lambda: asyncio.run(tasks()):
    work()
