# Random format specs and templates lay values out, or fail, exactly as they should.
import binascii
import random

rng = random.Random(1)


def outcome(function, *args):
    try:
        return ascii(function(*args))
    except Exception as error:
        return ascii((type(error).__name__, str(error)))


def report(label, lines):
    print(label, len(lines), binascii.crc32("\n".join(lines).encode()), lines[-1][:70])


def pick(*choices):
    return "".join(rng.choice(choice) for choice in choices)


FLOATS = [0.0, -0.0, 0.5, 2.5, -1e-7, 0.0001, 123456.789, 1e15, 1e16, 1e22, 5e-324, 99.995, float("inf"), float("nan")]
VALUES = {
    "int": ([0, 7, -1234, 97, 10**9, -(10**25)], ["", *"bcdoxXnef%s"]),
    "float": (FLOATS, ["", "", *"eEfFgGn%d"]),
    "complex": ([0j, -0.0 + 1j, 1234.5 - 2j, complex("nan+infj")], ["", "", *"efg%"]),
    "str": (["", "abc", "é€\U0001f600"], ["", "", "s", "d"]),
}
for label, (values, kinds) in VALUES.items():
    lines = []
    for _ in range(3000):
        spec = pick(["", "", "", "<", "*^", "0=", "€>"], ["", "", "", "", *"+- "], [""] * 6 + ["z", "#", "#"])
        spec += pick(["", "", "0"], ["", "1", "9", "14"], ["", "", "", ",", "_"])
        spec += pick([""] * 5 + [".0", ".1", ".3", ".17", ".30", "._", ".7,"], kinds)
        value = rng.choice(values)
        lines.append(f"{value!a} {spec!a} {outcome(format, value, spec)} {outcome(f'{{:{spec}}}'.format, value)}")
    report(label, lines)

for convert in (str, str.encode):
    lines = []
    for _ in range(4000):
        template = pick(["%", "x%", "%%%"], ["", "", *"-+ #0", "#0", "+0"], ["", "", "7", "*"], ["", "", ".", ".4"])
        template += rng.choice(["", *"diuoxXeEfgGcrasb%y"])
        value = rng.choice([*FLOATS, 0, -42, 255, 10**20, True, "é", b"b", None])
        args = (-9, value) if "*" in template else (value,)
        lines.append(f"{template} {args!a} {outcome(convert(template).__mod__, args)}")
    report("percent", lines)

lines = []
for _ in range(4000):
    template = "".join(rng.choices(["{", "}", "{", "}", "{}", "0", "1", "a", "!", "r", ":", "[", "]", ".real"], k=5))
    lines.append(f"{template} {outcome(lambda text: text.format(3, 'xy', a={0: 1, 'a': 2}), template)}")
report("template", lines)
