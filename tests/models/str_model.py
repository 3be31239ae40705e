"""str against lists of code points, across its three widths."""

import random

dice = random.Random(2)
ALPHABETS = "ab", "ab \n", "aé ", "aš€ ", "a\U00010061é "


def some_text(longest):
    return "".join(dice.choices(dice.choice(ALPHABETS), k=dice.randint(0, longest)))


def points(text):
    return [ord(character) for character in text]


def split(whole, part, most):
    pieces, at = [[]], 0
    while at < len(whole):
        if len(pieces) - 1 != most and whole[at : at + len(part)] == part:
            pieces.append([])
            at += len(part)
        else:
            pieces[-1].append(whole[at])
            at += 1
    return pieces


for _ in range(2000):
    text, part, other = some_text(dice.choice([6, 70])), some_text(3), some_text(6)
    whole, small, third = points(text), points(part), points(other)
    start, stop, step = dice.randint(-9, 9), dice.randint(-9, 80), dice.choice([1, 2, -1, -3])
    most = dice.randint(-1, 3)
    case = text, part, other, start, stop, step, most

    assert points(text + other) == whole + third and points(part * most) == small * most, case
    assert (text < other, text == other) == (whole < third, whole == third), case
    piece, rebuilt = text[start:stop:step], "".join(map(chr, whole[start:stop:step]))
    assert piece == rebuilt and hash(piece) == hash(rebuilt), case
    assert piece.isascii() == all(point < 128 for point in points(piece)), case
    assert text.startswith(part) == (whole[: len(small)] == small), case
    assert text.endswith(part) == (whole[::-1][: len(small)] == small[::-1]), case
    kept = [at for at, point in enumerate(whole) if point not in small]
    assert points(text.strip(part)) == (whole[kept[0] : kept[-1] + 1] if kept else []), case
    assert text.split() == [word for word in text.replace("\n", " ").split(" ") if word], case
    assert all(text.encode(codec).decode(codec) == text for codec in ("utf-8", "utf-16", "utf-32")), case
    assert eval(repr(text)) == eval(ascii(text)) == text, case
    if not part:
        continue
    low, high, _ = slice(start, stop).indices(len(whole))
    places = [at for at in range(low, high - len(small) + 1) if whole[at : at + len(small)] == small] or [-1]
    assert (text.find(part, start, stop), text.rfind(part, start, stop)) == (places[0], places[-1]), case
    assert text.count(part) == len(split(whole, small, -1)) - 1 and (part in text) == bool(text.count(part)), case
    pieces = split(whole, small, most)
    assert [points(piece) for piece in text.split(part, most)] == pieces, case
    assert [points(piece)[::-1] for piece in text.rsplit(part, most)][::-1] == split(whole[::-1], small[::-1], most)
    assert points(text.replace(part, other, most)) == sum((third + piece for piece in pieces[1:]), pieces[0]), case
