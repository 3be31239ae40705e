# Clearing a finished frame releases its variables, and freeing the frame does not release them again.
import sys


def fail(value):
    raise ValueError


value = object()
before = sys.getrefcount(value)
for _ in range(5):
    try:
        fail(value)
    except ValueError as error:
        frame = error.__traceback__.tb_next.tb_frame
    frame.clear()
    print(frame.f_locals)
    del frame
print(sys.getrefcount(value) - before)
