"""A frame outlives its call."""

import sys
from types import FrameType


def visit(town: str) -> FrameType:
    nights = [2, 3]
    print(sum(nights), "nights")
    return sys._getframe()


frame = visit("Lyon")
print(frame.f_locals["town"])
del frame
