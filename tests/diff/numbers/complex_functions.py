"""Complex operators and cmath treat signed zeros, infinities and NaN as CPython does."""

import cmath
import operator

PARTS = [0.0, -0.0, 0.5, -1.0, 1.0, 2.3, -2.3, 1e-310, 709.9, -1e308, cmath.inf, -cmath.inf, cmath.nan]
VALUES = [complex(real, imag) for real in PARTS for imag in PARTS]


def outcome(function, *operands):
    try:
        return format(function(*operands), ".11g")
    except (ArithmeticError, ValueError) as error:
        return repr(error)


def digest(results):
    return int.from_bytes(" ".join(results).encode()) % 1_000_000_007


for name in "sqrt exp log log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh phase".split():
    print(name, digest(outcome(getattr(cmath, name), z) for z in VALUES))
print("rect", digest(outcome(cmath.rect, r, phi) for r in PARTS for phi in PARTS))
for function in (operator.add, operator.sub, operator.mul, operator.truediv):
    mixed = [outcome(function, *pair) for z in VALUES for x in PARTS for pair in ((z, x), (x, z))]
    print(function.__name__, digest(mixed), digest(outcome(function, z, w) for z in VALUES for w in VALUES[::3]))
print("pow", digest(outcome(pow, z, w) for z in VALUES for w in (0, 1, 2, -3, 0.5, 1j)))
for text in ["1", "-j", " ( 1e3-2.5J ) ", "inf+nanj", "1_0j", "1+", "1 + j", "(1", "1_j", "\u0661j", ""]:
    print(ascii(text), outcome(complex, text))
