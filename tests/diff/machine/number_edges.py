"""Hot operators agree with cold ones at the edges of what a word holds."""

import operator

values = [0, 1, -1, 7, 2**31, 2**53 + 1, 2**62 - 1, -(2**62), 2**62, 0.5, -0.0, 1e38, 1e-39, 1e308, True]
names = {"+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod", "&": "and_"}
names |= {"^": "xor", ">>": "rshift", "<": "lt", "==": "eq", ">=": "ge"}


def outcome(function, left, right):
    try:
        return repr(function(left, right))
    except (ArithmeticError, TypeError, ValueError) as error:
        return type(error).__name__


for symbol, name in names.items():
    hot, branch = eval(f"lambda a, b: a {symbol} b, lambda a, b: 1 if a {symbol} b else 0")
    digest = 0
    for left in values:
        for right in values:
            result = outcome(hot, left, right)
            assert result == outcome(getattr(operator, name), left, right), (left, symbol, right)
            assert result == outcome(eval(f"lambda a, b: a {symbol} {right!r}"), left, right)
            digest = (digest * 31 + int.from_bytes((result + outcome(branch, left, right)).encode())) % (2**61 - 1)
    print(symbol, digest)
print([value << shift for value in (1, -1, 3) for shift in (60, 61, 62, 63, 64)], -(-(2**62)))
