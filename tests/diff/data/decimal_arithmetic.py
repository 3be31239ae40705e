import decimal
import hashlib
import random
from decimal import Context, Decimal
from fractions import Fraction

rng = random.Random(7)
ROUNDINGS = sorted(value for name, value in vars(decimal).items() if name.startswith("ROUND_"))


def number():
    digits = rng.randrange(10 ** rng.choice([1, 3, 18, 20, 39, 60]))
    return Decimal(f"{rng.choice('+-')}{digits}E{rng.randint(-30, 8)}") if rng.random() < 0.97 else Decimal("-Inf")


UNARY = "sqrt exp ln log10 next_plus normalize to_integral_exact to_eng_string".split()
BINARY = "add subtract multiply divide divide_int remainder remainder_near quantize compare_total max_mag".split()
for name in UNARY + BINARY:
    digest = hashlib.md5()
    for _ in range(300):
        context = Context(rng.choice([1, 9, 28, 50]), rng.choice(ROUNDINGS), -40, 60, 1, rng.randrange(2), [], [])
        result = getattr(context, name)(*(number() for _ in range(1 + (name in BINARY))))
        digest.update(f"{result} {sorted(flag.__name__ for flag, on in context.flags.items() if on)}".encode())
    print(name, digest.hexdigest())

price = Decimal("1234.565")
print(price**3, price**-2, Decimal("6.25") ** Decimal("0.5"), Decimal("1.05") ** 360, pow(Decimal(7), 100, 13))
print(*(format(price, spec) for spec in (",.2f", "012.1e", "^+12", ".2%", ".3g")), round(price, 2), sep="|")
print(hash(price) == hash(Fraction(price)), price > Fraction(1, 3), price == 1234.565, price.as_tuple())
for call in (lambda: price / 0, lambda: Decimal("1..2"), lambda: price + 1.0, lambda: price.quantize(Decimal("1e-40"))):
    try:
        call()
    except (ArithmeticError, TypeError) as error:
        print(type(error).__name__, error)
