"""Clearing a finished frame releases each of its variables exactly once."""

import sys


def fail(value):
    raise ValueError


kept = [[]] * 10
before = sys.getrefcount(kept[0])
for _ in range(3):
    try:
        fail(kept[0])
    except ValueError as error:
        frame = error.__traceback__.tb_next.tb_frame
    frame.clear()
    print(frame.f_locals, sys.getrefcount(kept[0]) - before)
    del frame
