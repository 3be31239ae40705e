# Hot code that is inlined and unboxed must look the same to whatever inspects it.
import sys
import traceback


def where(depth):
    frame = sys._getframe(depth)
    return frame.f_code.co_name, frame.f_lineno, sorted(frame.f_locals.items())


def inner(x, y):
    scaled = x * 0.5
    pair = (x, y)
    if x % 1000 == 999:
        print(where(1), where(2)[:2], where(3)[:2])
    return scaled + pair[1]


def middle(x):
    return inner(x, y=x + 1) + 1


def outer():
    total = 0.0
    for i in range(3000):
        total += middle(i)
    return total


print(outer())


def overwrite(value):
    sys._getframe(1).f_locals["level"] = value


def changed_from_outside():
    level = 1.5
    seen = []
    for i in range(3000):
        if i == 2500:
            overwrite("text")
        level = level + level[:0] if i >= 2500 else level + 1.0
        if i % 500 == 0:
            seen.append(level)
    return seen


print(changed_from_outside())


def through_a_proxy():
    own = sys._getframe().f_locals
    total = 0
    for i in range(3000):
        half = i / 2
        total += own["half"] + own["i"]
    return total


print(through_a_proxy())


def divide(a, b):
    return a / b


def failing():
    for i in range(3000, -1, -1):
        divide(1.0, i)


try:
    failing()
except ZeroDivisionError as error:
    print([(entry.name, entry.lineno) for entry in traceback.extract_tb(error.__traceback__)])
    print(error.__traceback__.tb_next.tb_next.tb_frame.f_locals)


def counter(limit):
    for number in range(limit):
        square = number * number
        yield square


def watched():
    numbers = counter(3000)
    for square in numbers:
        if square == 2900 * 2900:
            print(numbers.gi_frame.f_locals, numbers.gi_frame.f_lasti, numbers.gi_running)


watched()


def traced_midway():
    lines = []

    def tracer(frame, event, _):
        lines.append((event, frame.f_lineno - frame.f_code.co_firstlineno))
        return tracer

    for i in range(3000):
        if i == 2998:
            sys._getframe().f_trace = tracer
            sys.settrace(tracer)
        divide(i, 2)
    sys.settrace(None)
    return lines


print(traced_midway())


def deep(n):
    return 0 if n == 0 else deep(n - 1) + 1


for _ in range(100):
    deep(50)
try:
    deep(5000)
except RecursionError:
    print("too deep")
sys.setrecursionlimit(200_000)
print(deep(150_000))
