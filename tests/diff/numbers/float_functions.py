"""Float operators and the math module agree with CPython, special values and errors included."""

import math
import operator
import random

random.seed(5)
SPECIAL = [0.0, 5e-324, 1e-300, 0.1, 0.5, 1.0, 2.0, 2.5, 3.0, 170.5, 1e16, 1e300, 1.7e308, math.inf]
VALUES = [*SPECIAL, *(-value for value in SPECIAL), math.nan, *(random.uniform(-30, 30) for _ in range(25))]


def outcome(function, *operands):
    try:
        return function(*operands)
    except (ArithmeticError, ValueError) as error:
        return error


def digest(results):
    return int.from_bytes(repr(list(results)).encode()) % 1_000_000_007


EXACT = [math.sqrt, math.floor, math.ceil, math.trunc, math.frexp, math.modf, math.ulp, math.degrees, math.radians]
for function in [*EXACT, int, round, float.hex, float.as_integer_ratio, float.is_integer]:
    print(function.__name__, digest(outcome(function, x) for x in VALUES))
for function in [operator.truediv, divmod, math.fmod, math.remainder, math.nextafter, math.hypot, math.isclose]:
    print(function.__name__, digest(outcome(function, x, y) for x in VALUES for y in VALUES))
print("round", digest(outcome(round, x, n) for x in VALUES for n in (-400, -308, -1, 0, 1, 5, 17, 25, 310, 400)))


def rounded(result):
    """The last digits of these depend on the C library."""
    return result if isinstance(result, Exception) else format(result, ".11g")


for name in "exp expm1 log log1p log2 log10 sin tan asin acos cosh asinh acosh atanh erf gamma lgamma cbrt".split():
    print(name, digest(rounded(outcome(getattr(math, name), x)) for x in VALUES))
print("pow", digest(rounded(outcome(math.pow, x, y)) for x in VALUES for y in VALUES))
print(math.fsum([1e100, 1.0, -1e100, 1e-100, 1e50, -1.0, -1e50]), sum([0.1] * 10), sum([1, 2.5, 1j, 0.1]))
print(math.sumprod([0.1] * 10, [10] * 10), math.sumprod([2**62, 3], [4, 5]), math.prod(range(1, 25)))
print(math.comb(200, 77), math.perm(40, 20), math.isqrt(10**41), math.gcd(2**70, 6**40, 0), math.lcm(4, -6, 10))
print(math.log(10**400), math.dist((1, 2, 3), (4, 6, 15)), (-8) ** 0.5 == complex(-8) ** 0.5)
