# Each codec finds the same faults in damaged input, and each error handler repairs them the same way.
import binascii
import codecs
import random

rng = random.Random(1)


def outcome(function, *args):
    try:
        return ascii(function(*args))
    except Exception as error:
        return ascii((type(error).__name__, str(error)))


def report(label, lines):
    print(label, len(lines), binascii.crc32("\n".join(lines).encode()), lines[-1][:70])


def handler(error):
    return f"<{error.start}-{error.end}>", error.end


codecs.register_error("test", handler)
HANDLERS = ["strict", "ignore", "replace", "backslashreplace", "surrogateescape", "surrogatepass", "test"]
PIECES = {
    "utf-8": [b"a", b"\xc3", b"\xa9", b"\xed", b"\xa0", b"\xe2\x82", b"\xf0\x9f", b"\x80", b"\xf4", b"\xff", b"\xc0"],
    "utf-16": [b"a", b"\0", b"\0\xd8", b"\0\xdc", b"\xff\xfe", b"\xfe\xff", b"\xd8"],
    "utf-32": [b"a\0\0\0", b"\0\xd8\0\0", b"\xff\xfe\0\0", b"\0\0\xfe\xff", b"\0\0\x11\0", b"\0"],
    "utf-7": [b"+", b"+", b"-", b"AG", b"E", b"2D3", b"eAA", b"!", b"\xff"],
    "ascii": [b"a", b"\x80"],
    "cp1252": [b"a", b"\x80", b"\x81"],
    "unicode-escape": [b"\\x", b"\\u00", b"\\U0011", b"41", b"\\N", b"{", b"DIGIT ONE}", b"}", b"\\n", b"\\12", b"g"],
    "raw-unicode-escape": [b"\\", b"\\u00", b"\\U0011", b"41", b"g"],
}
for encoding, pieces in PIECES.items():
    lines = []
    for _ in range(700):
        data, errors = b"".join(rng.choices(pieces, k=rng.randrange(6))), rng.choice(HANDLERS)
        decoder = codecs.getincrementaldecoder(encoding)(errors)
        lines.append(f"{data} {errors} {outcome(data.decode, encoding, errors)} {outcome(decoder.decode, data)}")
    for _ in range(400):
        text = "".join(rng.choices("a+-~\\\né€\udc80\ud800\U0001f600", k=rng.randrange(5)))
        errors = rng.choice([*HANDLERS, "xmlcharrefreplace", "namereplace"])
        lines.append(f"{text!a} {errors} {outcome(text.encode, encoding, errors)}")
    report(encoding, lines)

for function, alphabet in [
    (binascii.a2b_base64, b"aZ==\n"),
    (lambda data: binascii.a2b_base64(data, strict_mode=True), b"aZab=:"),
    (binascii.a2b_qp, b"==4a\r\n_"),
    (lambda data: binascii.b2a_qp(data * 9), b"a .=\t\r\n\xff"),
    (binascii.a2b_uu, b"!# `\nz"),
    (bytes.fromhex, b"4a g"),
]:
    samples = [bytes(rng.choices(alphabet, k=rng.randrange(10))) for _ in range(500)]
    report("binascii", [f"{data} {outcome(function, data)}" for data in samples])
