"""Three pieces of Python's machinery: an iterator, a frame that outlives its call, a generator."""

import dis
import inspect
from collections.abc import Generator
from types import FrameType


def remember(word: str) -> FrameType | None:
    shout = word.upper()  # noqa: F841 (read through the frame)
    return inspect.currentframe()


def countdown(start: int) -> Generator[int]:
    while start:
        yield start
        start -= 1


fruit = ["fig", "pear"]
cursor = iter(fruit)
print(type(cursor), next(cursor))
fruit.append("plum")
print("the iterator sees the append:", list(cursor))

if frame := remember("kiwi"):
    print(f"{frame.f_code.co_name} has returned from line {frame.f_lineno}, with", frame.f_locals)

numbers = countdown(2)
for number in numbers:
    print("yielded", number, "with", inspect.getgeneratorlocals(numbers))
dis.dis(countdown)
