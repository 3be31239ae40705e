"""Writes the Unicode tables in this folder. Run it with a CPython 3.14 to pick up that release's Unicode data.

The tables are flat little-endian arrays without pointers, so they cost nothing until a page of them is read.
The modules under src/unicode describe each layout.
"""

import ctypes
import struct
import sys
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent
CHARS = [chr(code) for code in range(sys.maxunicode + 1)]
BLOCK = 128
HANGUL = range(0xAC00, 0xD7A4)
# CPython files name aliases and named sequences under these private code points.
ALIASES = range(0xF0000, 0xF0400)

CATEGORIES = "Cn Lu Ll Lt Lm Lo Mn Mc Me Nd Nl No Pc Pd Ps Pe Pi Pf Po Sm Sc Sk So Zs Zl Zp Cc Cf Cs Co".split()
DIRECTIONS = ["", *"L LRE LRO R AL RLE RLO PDF EN ES ET AN CS B S WS ON NSM BN LRI RLI FSI PDI".split()]
WIDTHS = "F H W Na A N".split()
TAGS = ["", *"font noBreak initial medial final isolated circle super sub vertical wide narrow small square".split()]
TAGS += ["fraction", "compat"]
FORMS = ["NFC", "NFKC", "NFD", "NFKD"]


def write(name: str, layout: str, rows: Iterable[Any]) -> None:
    packed = (struct.pack("<" + layout, *(row if isinstance(row, tuple) else (row,))) for row in rows)
    (FOLDER / f"{name}.bin").write_bytes(b"".join(packed))


def number[T: Hashable](known: dict[T, int], item: T) -> int:
    return known.setdefault(item, len(known))


def write_trie(name: str, values: list[int]) -> None:
    """Writes the number of each block of code points, then the values in each distinct block."""
    blocks: dict[tuple[int, ...], int] = {}
    index = [number(blocks, tuple(values[start : start + BLOCK])) for start in range(0, len(values), BLOCK)]
    write(name, "H", index + [value for block in blocks for value in block])


def bits(flags: Iterable[object]) -> int:
    return sum(bool(flag) << place for place, flag in enumerate(flags))


def write_types() -> None:
    expansions: dict[tuple[int, ...], int] = {}

    def case_mapping(char: str, convert: Callable[[str], str]) -> int:
        mapped = [ord(part) for part in convert(char)]
        if len(mapped) == 1:
            return (mapped[0] - ord(char)) << 1
        return number(expansions, (*mapped, 0)[:3]) << 1 | 1

    def record(char: str) -> tuple[int, ...]:
        cased = char.islower() or char.isupper() or char.istitle()
        # Only the rule for a final sigma reveals which characters are case-ignorable.
        ignorable = f"A{char}Σ".lower()[-1] == "ς" and f"{char}Σ".lower()[-1] == "σ"
        flags = [char.isalpha(), char.isdecimal(), char.isdigit(), char.isnumeric(), char.islower(), char.isupper()]
        flags += [char.istitle() and not char.isupper(), char.isspace(), char.isprintable(), char.isidentifier()]
        flags += [f"a{char}".isidentifier(), cased, ignorable]
        mappings = [case_mapping(char, convert) for convert in (str.lower, str.upper, str.title, str.casefold)]
        return (bits(flags), unicodedata.digit(char, 0), *mappings)

    records: dict[tuple[int, ...], int] = {}
    write_trie("type_index", [number(records, record(char)) for char in CHARS])
    write("types", "HH4i", records)
    write("case_expansions", "3I", expansions)


def write_database() -> None:
    decompositions: list[int] = [0]
    offsets: dict[tuple[int, ...], int] = {(0,): 0}
    pairs = []

    def decomposition(database: Any, char: str) -> int:
        fields = [] if ord(char) in HANGUL else database.decomposition(char).split()
        tag = TAGS.index(fields.pop(0)[1:-1]) if fields and fields[0][0] == "<" else 0
        parts = [int(field, 16) for field in fields]
        if len(parts) == 1 and database.normalize("NFKD", char) != database.normalize("NFKD", chr(parts[0])):
            parts = [ord(database.normalize("NFKD", char))]  # corrected after Unicode 3.2
        entry = (tag << 8 | len(parts), *parts)
        if entry not in offsets:
            offsets[entry] = len(decompositions)
            decompositions.extend(entry)
        return offsets[entry]

    for char in CHARS:
        fields = unicodedata.decomposition(char).split()
        if len(fields) == 2 and fields[0][0] != "<" and ord(char) not in HANGUL:
            if unicodedata.normalize("NFC", char) == char:
                pairs.append((int(fields[0], 16), int(fields[1], 16), ord(char)))
    followers = {second for _, second, _ in pairs} | {*range(0x1161, 0x1176), *range(0x11A8, 0x11C3)}
    numerics: dict[float, int] = {-1.0: 0}

    def record(database: Any, char: str) -> tuple[int, ...]:
        flags = [database.normalize(form, char) != char for form in FORMS]
        flags += [ord(database.normalize("NFKD", char)[0]) in followers or ord(char) in followers]
        flags += [database.mirrored(char)]
        return (
            CATEGORIES.index(database.category(char)),
            DIRECTIONS.index(database.bidirectional(char)),
            WIDTHS.index(database.east_asian_width(char)),
            database.combining(char),
            bits(flags),
            database.decimal(char, 255),
            number(numerics, database.numeric(char, -1.0)),
        )

    records: dict[tuple[int, ...], int] = {}
    for suffix, database in [("", unicodedata), ("_3_2", unicodedata.ucd_3_2_0)]:
        write_trie(f"record_index{suffix}", [number(records, record(database, char)) for char in CHARS])
        write_trie(f"decomposition_index{suffix}", [decomposition(database, char) for char in CHARS])
    write("records", "7B", records)
    write("numerics", "d", numerics)
    write("decompositions", "I", decompositions)
    write("compositions", "3I", sorted(pairs))


def alias_names() -> list[str]:
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    capsule = vars(unicodedata)["_ucnhash_CAPI"]
    table = get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"unicodedata._ucnhash_CAPI")
    signature = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_uint32, ctypes.c_char_p, ctypes.c_int, ctypes.c_int)
    get_name = signature(ctypes.cast(table, ctypes.POINTER(ctypes.c_void_p))[0])
    buffer = ctypes.create_string_buffer(256)
    return [buffer.value.decode() for code in ALIASES if get_name(code, buffer, len(buffer), 1)]


def write_names() -> None:
    ranges: list[list[int]] = []
    entries = []
    for code, char in enumerate(CHARS):
        name = unicodedata.name(char, "")
        if name.startswith("CJK UNIFIED IDEOGRAPH-"):
            if not ranges or ranges[-1][1] != code - 1:
                ranges.append([code, code])
            ranges[-1][1] = code
        elif name and code not in HANGUL:
            entries.append((code, name))
    aliases = alias_names()
    entries += [(len(CHARS) + place, name) for place, name in enumerate(aliases)]
    write("aliases", "4I", [(*map(ord, unicodedata.lookup(name)), *[0xFFFFFFFF] * 3)[:4] for name in aliases])
    write("ideographs", "2I", map(tuple, ranges))

    # A name that ends in its own code point keeps "#" there, so that such names share their words.
    spelled = [name.replace(f"-{code:04X}", "-#").split() for code, name in entries]
    words = [word for word, _ in Counter(word for name in spelled for word in name).most_common()]
    numbers = {word: place for place, word in enumerate(words)}
    phrases = bytearray()
    rows = []
    for (code, _), phrase in zip(entries, spelled, strict=True):
        rows.append((code.to_bytes(3, "little"), len(phrases).to_bytes(3, "little")))
        for word in phrase:
            phrases += bytes([numbers[word]]) if numbers[word] < 128 else (numbers[word] | 0x8000).to_bytes(2)
    write("names", "3s3s", rows)
    write("name_order", "H", sorted(range(len(entries)), key=lambda place: entries[place][1]))
    write("name_phrases", "B", phrases)
    ends = [0]
    for word in words:
        ends.append(ends[-1] + len(word))
    write("name_word_ends", "I", ends)
    write("name_words", "B", "".join(words).encode())


if __name__ == "__main__":
    write_types()
    write_database()
    write_names()
