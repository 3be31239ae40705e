"""A trace function that is set in the middle of hot, running code sees the lines that follow."""

import sys

seen = []


def tracer(frame, event, argument):
    seen.append((frame.f_code.co_name, event, frame.f_lineno))
    if event == "line" and frame.f_locals.get("number") == 98 and frame.f_lineno == 32:
        frame.f_lineno = 33
    return tracer


def start(when):
    if when:
        sys._getframe(1).f_trace = tracer
        sys.settrace(tracer)
    return 0


def numbers():
    yield from range(100)


def work():
    total = 0
    for number in numbers():
        total += number + start(number == 97)
        if number > 97:
            pass
            total *= 2
        total += 1
    return total


result = work()
sys.settrace(None)
print(result)
print([entry[1:] for entry in seen if entry[0] == "work"])


def count_down(number):
    while number:
        number -= 1


events = []
sys.setprofile(lambda frame, event, _: events.append(event))
count_down(2)
sys.setprofile(None)
print(events)
