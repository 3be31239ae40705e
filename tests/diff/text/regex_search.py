# Random patterns find the same matches and groups, through every method that scans a string.
import binascii
import random
import re

rng = random.Random(1)


def outcome(function, *args):
    try:
        return ascii(function(*args))
    except Exception as error:
        return ascii((type(error).__name__, str(error)))


def report(label, lines):
    print(label, len(lines), binascii.crc32("\n".join(lines).encode()), lines[-1][:70])


def atom(depth):
    kind = rng.randrange(9 if depth else 4)
    if kind < 4:
        return rng.choice(["a", "b", "ab", ".", "[ab]", "[^a]", r"\w", r"\s", "é", "[Ā-ſ]", "A"])
    if kind == 4:
        return rng.choice([r"\1", "(?(1)a|b)", "(?<=a)", "(?<!b)", r"(?:\b)", "(?:^)", "(?:$)"])
    return rng.choice(["(", "(", "(?:", "(?>", "(?=", "(?!"]) + alternatives(depth - 1) + ")"


def item(depth):
    repeat = rng.choice(["*", "+", "?", "{2}", "{1,2}"]) + rng.choice(["", "", "?"])
    return atom(depth) + rng.choice(["", repeat])


def alternatives(depth):
    return "|".join("".join(item(depth) for _ in range(rng.randrange(4))) for _ in range(rng.choice([1, 1, 2])))


def scan(pattern, subject):
    matches = [(match.regs, match.lastindex) for match in pattern.finditer(subject)]
    replaced = pattern.subn(r"<\g<0>>", subject), pattern.sub(lambda match: match[0].upper(), subject, 2)
    return matches, replaced, pattern.split(subject), pattern.findall(subject, 1, 6), pattern.fullmatch(subject)


for flags in ["", "(?i)", "(?ms)", "(?a)"]:
    lines = []
    while len(lines) < 400:
        try:
            pattern = re.compile(flags + alternatives(2))
        except re.PatternError:
            continue
        for alphabet in ("aab", "ab ", "aAb\né", "abāĀ"):
            subject = "".join(rng.choices(alphabet, k=rng.randrange(8)))
            lines.append(f"{pattern!a} {subject!a} {outcome(scan, pattern, subject)}")
    report(flags, lines)
