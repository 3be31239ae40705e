# Misused generators and frames are reported as in CPython.
import sys
import types
import warnings


@types.coroutine
def pause():
    yield


async def numbers() -> None:
    await pause()
    yield 1


def stubborn():
    try:
        yield
    finally:
        yield


with warnings.catch_warnings(record=True, action="always") as caught:
    numbers().athrow(ValueError, ValueError()).close
print([warning.category.__name__ for warning in caught], numbers.__annotate__.__qualname__)

running = numbers()
step = anext(running)
step.send(None)
for action in [lambda: anext(running).send(None), lambda: setattr(sys._getframe(), "f_trace_lines", 1)]:
    try:
        action()
    except (RuntimeError, TypeError) as error:
        print(error)

sys.unraisablehook = lambda report: print(report.exc_value, report.exc_traceback is not None)
next(stubborn())
