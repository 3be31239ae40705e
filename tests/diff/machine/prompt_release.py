"""Operands and variables are released when CPython releases them, in hot code too."""

log = []


class Noisy:
    def __init__(self, name):
        self.name = name

    def __del__(self):
        log.append(self.name)

    def __getitem__(self, index):
        return index

    def __iter__(self):
        yield 1
        yield 2


def produce():
    held = Noisy("generator")
    yield 1
    yield held.name


def fail(*_):
    raise KeyError


def turn():
    log.clear()
    name = Noisy("attribute").name
    log.append(name.upper())
    name = [Noisy("list"), 1][1] + Noisy("subscript")[1]
    left, right = Noisy("left"), Noisy("right")
    left, right = right, left
    pair = (left, right)
    left = right = None
    log.append("pair holds")
    left, right = pair
    del pair
    left, right = Noisy("unpacked")
    log.append(next(produce()))
    for _ in produce():
        break
    try:
        print(Noisy("pending"), name, fail(Noisy("argument")))
    except KeyError:
        log.append("caught")
    return list(log)


turns = [turn() for _ in range(20)]
assert turns[1:] == turns[:-1]
print(turns[0])
