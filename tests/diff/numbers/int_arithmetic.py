"""Every int operator gives CPython's result on both sides of each change of representation."""

import operator

EDGES = [0, 1, 2, 7, 10**9, 2**31, 2**53, 2**62, 2**63, 2**64, 2**127, 2**128, 3**200, 10**320]
VALUES = [sign * edge + offset for edge in EDGES for sign in (1, -1) for offset in (-1, 0, 1)]
COUNTS = [-1, 0, 1, 2, 31, 62, 63, 64, 65, 200]


def outcome(function, *operands):
    try:
        return function(*operands)
    except (ArithmeticError, ValueError) as error:
        return error


def digest(function, *domains):
    rows = [()]
    for domain in domains:
        rows = [(*row, value) for row in rows for value in domain]
    return int.from_bytes(repr([outcome(function, *row) for row in rows]).encode()) % 1_000_000_007


for name in "add sub mul floordiv mod truediv and_ or_ xor lt eq".split():
    print(name, digest(getattr(operator, name), VALUES, VALUES))
for function in (operator.lshift, operator.rshift):
    print(function.__name__, digest(function, VALUES, COUNTS))
for function in (operator.neg, operator.invert, abs, hash, float, hex, oct, bin, int.bit_length, int.bit_count):
    print(function.__name__, digest(function, VALUES))
print("divmod", digest(divmod, VALUES, VALUES))
print("pow", digest(pow, VALUES, range(-2, 6)), digest(pow, VALUES[::5], VALUES[:60:7], VALUES[::3]))
print("round", digest(round, VALUES, [2, 0, -1, -9, -19, -40, -400]))
print("float comparison", digest(lambda a, b: (a < float(b), a == float(b)), VALUES, VALUES))
print("bytes", digest(lambda a, n, signed: a.to_bytes(n, "little", signed=signed), VALUES, range(18), [False, True]))
print("format", digest(format, VALUES, ["", ",", "#_x", "+030b", ".3e", "n"]))
