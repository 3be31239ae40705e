# The methods of str, bytes and bytearray give the same results and errors on random input of every width.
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


def text(alphabet, longest):
    return "".join(rng.choices(alphabet, k=rng.randrange(longest + 1)))


ALPHABETS = ["ab", "aB \t\n\r\x1c1-'", "aÀßÿµ \x85\xa0²", "aΣσǅİ '\u2028٣", 'a\U00010400\ud800 "\\']
SHAPES = {
    "": "lower upper swapcase capitalize title isalnum isalpha isdigit isspace islower isupper istitle isascii "
    "split rsplit splitlines strip lstrip rstrip expandtabs __repr__",
    "s": "split rsplit partition rpartition strip lstrip rstrip removeprefix removesuffix __contains__ __add__ __lt__",
    "i": "center ljust rjust zfill expandtabs splitlines __mul__ __getitem__",
    "si": "split rsplit",
    "sii": "find rfind index rindex count startswith endswith",
    "ssi": "replace",
    ":": "__getitem__",
}
for kind in (str, bytes, bytearray):
    for shape, names in SHAPES.items():
        lines = []
        for name in names.split() * 60:
            alphabet = rng.choice(ALPHABETS)
            convert = str if kind is str else lambda value, kind=kind: kind(value, "utf-8", "surrogatepass")
            choices = {
                "s": convert(text(alphabet, 2)),
                "i": rng.randrange(-4, 12),
                ":": slice(rng.randrange(-9, 9), rng.choice([None, 3, -2]), rng.choice([1, 2, -1, -3])),
            }
            args = [rng.randrange(-9, 12) if letter == "i" else choices[letter] for letter in shape]
            if shape == "ssi":
                args[1] = convert(text(rng.choice(ALPHABETS), 2))
            subject = convert(text(alphabet, 9))
            lines.append(f"{subject!a}.{name}{args!a} {outcome(getattr(subject, name), *args)}")
        report(f"{kind.__name__}({shape})", lines)

lines = []
array = bytearray()
for _ in range(2000):
    where = slice(rng.randrange(-9, 9), rng.choice([None, 0, 3, -2]), rng.choice([1, 1, 1, 2, -1, -3]))
    value = rng.choice([b"", b"x", b"abc", [1, 2], array[:9]])
    lines.append(f"{where} {value} {outcome(array.__setitem__, where, value)} {array}")
report("slice assignment", lines)
