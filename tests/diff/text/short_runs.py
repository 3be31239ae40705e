# Short texts and machine numbers take paths of their own, which must agree with CPython at every length.
import hashlib
import json
import random
import struct

rng = random.Random(1)


def report(name, results):
    print(name, hashlib.sha256(ascii(list(results)).encode()).hexdigest()[:16])


def text(alphabet, longest):
    return "".join(rng.choices(alphabet, k=rng.randrange(longest)))


def edits(s, a, b):
    width, fill = rng.randrange(50), (b + a)[:1]
    yield s.find(a), s.count(a), s.replace(a, b), s.replace(a, b, 2), s.startswith(a), s.endswith(a), s == a, s < a
    yield s.title(), s.upper(), repr(s), s[::-1], s[-2:1:-1], s[1::3], s.zfill(width), a.join([s, b, s]), s + b, a * 3
    if fill:
        yield s.center(width, fill), s.ljust(width, fill), s.rjust(width, fill)


for alphabet in ("ab", "aB -\n'\\\"\x7f", "aé-", "a中\t", "a😀ß\0"):
    cases = [(text(alphabet, 40), text(alphabet, 5), text(alphabet + "é", 4)) for _ in range(600)]
    report("str", (list(edits(*case)) for case in cases))
    report("bytes", (list(edits(*(part.encode() for part in case))) for case in cases))
    report("json", (json.dumps(case, ensure_ascii=only) for case in cases for only in (True, False)))

floats = [rng.random() * 10.0 ** rng.randrange(-20, 20) for _ in range(1500)]
floats += [struct.unpack("d", rng.randbytes(8))[0] for _ in range(500)]
floats += [10.0**k * (1 + e * 2.0**-53) for k in range(-19, 18) for e in (-2, -1, 0, 2)] + [k / 8 for k in range(99)]
report("repr", ((x, complex(x, -x), format(x, ","), format(x, "#"), format(x, "_.2f")) for x in floats))
report("digits", (f"{x:.{n}g} {x:.{n}e} {x:#.{n}g} {x:.{n}}" for x in floats for n in (0, 1, 3, 6, 15, 16, 17, 19)))


def packed(value, length, order, signed):
    try:
        return value.to_bytes(length, order, signed=signed)
    except OverflowError as error:
        return str(error)


ints = [sign * (base**k + d) for base in (2, 10) for k in range(0, 135) for d in (-1, 0) for sign in (1, -1)]
report("ints", ((str(i), [i], f"{i:,}", hex(i), oct(i), bin(i), i.bit_length(), i.bit_count()) for i in ints))
report(
    "packed",
    (packed(i, n, o, s) for i in ints[:300] for n in (0, 1, 2, 8, 9, 16) for o in ("big", "little") for s in (0, 1)),
)
