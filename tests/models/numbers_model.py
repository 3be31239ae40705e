"""int against schoolbook arithmetic on small digits, and float against exact fractions."""

import math
import random
import struct
from fractions import Fraction

dice = random.Random(1)
BASE = 1 << 16
WIDTH = 28  # Digits, in two's complement: enough for any product of two samples.


def digits(value):
    return list(struct.unpack(f"<{WIDTH}H", value.to_bytes(2 * WIDTH, "little", signed=True)))


def carried(columns):
    result, carry = [], 0
    for column in columns:
        carry, digit = divmod(column + carry, BASE)
        result.append(digit)
    return result


def add(a, b):
    return carried(x + y for x, y in zip(a, b))


def multiply(a, b):
    return carried(sum(a[low] * b[place - low] for low in range(place + 1)) for place in range(WIDTH))


def ordered(a):
    return [a[-1] ^ 0x8000, *a[-2::-1]]


def some_int():
    bits = dice.choice([0, 1, 8, 30, 31, 32, 52, 53, 61, 62, 62, 63, 63, 64, 127, 128, 200])
    return dice.choice([1, -1]) * dice.choice([(1 << bits) + dice.randint(-2, 2), dice.getrandbits(bits)])


for _ in range(1000):
    a, b, shift = some_int(), some_int(), dice.randrange(130)
    x, y, case = digits(a), digits(b), (a, b, shift)
    assert digits(a + b) == add(x, y) and add(digits(a - b), y) == x and not any(add(digits(-a), x)), case
    assert digits(a * b) == multiply(x, y), case
    assert digits(a & b) == [p & q for p, q in zip(x, y)] and digits(a | b) == [p | q for p, q in zip(x, y)], case
    assert digits(a ^ b) == [p ^ q for p, q in zip(x, y)] and digits(~a) == [BASE - 1 - p for p in x], case
    assert (a < b, a == b) == (ordered(x) < ordered(y), x == y), case
    assert a << shift == a * 2**shift and a >> shift == a // 2**shift, case
    assert int(str(a)) == int(hex(a), 16) == int(f"{a:_b}", 2) == a, case
    assert a.bit_length() == len(bin(abs(a)).lstrip("0b")) and a.bit_count() == bin(a).count("1"), case
    assert hash(abs(a)) == abs(a) % (2**61 - 1), case
    assert math.isqrt(abs(a)) ** 2 <= abs(a) < (math.isqrt(abs(a)) + 1) ** 2, case
    if b:
        quotient, rest = divmod(a, b)
        assert (quotient, rest) == (a // b, a % b) and add(multiply(digits(quotient), y), digits(rest)) == x, case
        assert 0 <= rest < b or b < rest <= 0, case
        assert pow(a, shift % 9, b) == math.prod([a] * (shift % 9)) % b, case


def some_float():
    any_bits = struct.unpack("d", dice.randbytes(8))[0]
    # Exponents near 2**±256 and 2**±512 too, where a float may change its representation.
    scaled = math.ldexp(dice.uniform(-1, 1), dice.choice([0, 53, 63, 128, -128, 256, -256, 512, -512, -1070]))
    value = dice.choice([any_bits, scaled, scaled * 2, float(some_int()), dice.randint(-99, 99) / 8])
    return value if math.isfinite(value) else 0.0


def is_nearest(result, exact):
    if math.isinf(result):
        return abs(exact) >= 2**1024 - 2**970
    neighbours = (math.nextafter(result, way) for way in (math.inf, -math.inf))
    return all(abs(Fraction(result) - exact) <= abs(Fraction(n) - exact) for n in neighbours if math.isfinite(n))


for _ in range(600):
    a, b, n, m = case = some_float(), some_float(), some_int(), some_int()
    x, y = Fraction(a), Fraction(b)
    assert is_nearest(a + b, x + y) and is_nearest(a - b, x - y) and is_nearest(a * b, x * y), case
    assert not b or is_nearest(a / b, x / y) and is_nearest(a % b, x % y), case
    assert is_nearest(float(n), n) and (not m or is_nearest(n / m, Fraction(n, m))), case
    assert (a < b, a == b, a < n, a == n, float(n) > n) == (x < y, x == y, x < n, x == n, int(float(n)) > n), case
    assert (int(a), math.floor(a), math.ceil(a), round(a)) == (int(x), math.floor(x), math.ceil(x), round(x)), case
    assert is_nearest(round(a, 2), round(x, 2)) and Fraction(f"{a:.3f}") == round(x, 3), case
    assert float(repr(a)) == float.fromhex(a.hex()) == a and is_nearest(a, Fraction(repr(a))), case
    assert hash(a) == hash(x), case
