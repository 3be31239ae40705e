# The character database, normalization and JSON agree on a sample from every part of their range.
import binascii
import json
import random
import unicodedata

rng = random.Random(1)


def outcome(function, *args):
    try:
        return ascii(function(*args))
    except Exception as error:
        return ascii((type(error).__name__, str(error)))


def report(label, lines):
    print(label, len(lines), binascii.crc32("\n".join(lines).encode()), lines[-1][:70])


CHARS = [chr(code) for code in [*range(0x300), *range(0x300, 0x20000, 97), *range(0x20000, 0x110000, 9973)]]
for database in (unicodedata, unicodedata.ucd_3_2_0):
    for name in "category bidirectional combining mirrored east_asian_width decomposition name numeric decimal".split():
        report(name, [f"{char!a} {outcome(getattr(database, name), char)}" for char in CHARS])
    marks = "aeÅǖ\u0301\u0323\u0308\u0344\u0958\u0b47\u0b3e\u1100\u1161\u11a8\uac00\ufb01\u212b\u0f73"
    samples = ["".join(rng.choices(marks, k=4)) for _ in range(300)]
    for form in ("NFC", "NFKC", "NFD", "NFKD"):
        report(form, [f"{text!a} {outcome(database.normalize, form, text)}" for text in samples + CHARS])

TOKENS = ["[", "]", "{", "}", ",", ":", " ", '"a"', '"', "\\u00e9", "\\ud83d", "\\n", "\\", "-", "0", "12", ".5", "e3"]
TOKENS += ["null", "NaN", "-Infinity", "é", "\t"]
documents = ["".join(rng.choices(TOKENS, k=rng.randrange(1, 6))) for _ in range(3000)]
report("loads", [f"{text!a} {outcome(json.loads, text)} {outcome(json.loads, f'[{text}]')}" for text in documents])

value = {"b": [1, 2.5, None, {}, [], (True,)], "a": {"é\U0001f600\n\x7f": 10**30}, "c": float("inf")}
for options in [{}, {"indent": 1, "sort_keys": True}, {"ensure_ascii": False, "separators": (",", ":")}]:
    print(ascii(json.dumps(value, **options)))
print(json.dumps({1: 1, 2.5: 2, None: 3, False: 4, (): 5}, skipkeys=True))
try:
    json.dumps({"key": [0, object]})
except TypeError as error:
    print(error, error.__notes__)
