"""Writes the tables of the East Asian encodings in this folder, by probing the codecs of the CPython that runs it.

src/cjk/table.rs describes the layout.
"""

import struct
import sys
from collections.abc import Iterator
from pathlib import Path

ENCODINGS = """
big5 big5hkscs cp932 cp949 cp950 euc_jis_2004 euc_jisx0213 euc_jp euc_kr gb18030 gb2312 gbk johab shift_jis
shift_jis_2004 shift_jisx0213
""".split()
BOTH, DECODE_ONLY, ENCODE_ONLY, PAIR, RANGE = range(5)


def decodings(encoding: str, prefix: bytes = b"") -> Iterator[tuple[bytes, str]]:
    """Yields each sequence of up to three bytes with its text, which is empty if more bytes have to follow."""
    for byte in range(256):
        sequence = prefix + bytes([byte])
        try:
            yield sequence, sequence.decode(encoding)
        except UnicodeDecodeError as error:
            if error.reason.startswith("incomplete"):
                yield sequence, ""
                if not prefix or (prefix == b"\x8f" and encoding.startswith("euc_j")):
                    yield from decodings(encoding, sequence)


def encodings(encoding: str) -> Iterator[tuple[str, bytes]]:
    for code in range(sys.maxunicode + 1):
        if sequence := chr(code).encode(encoding, "ignore"):
            yield chr(code), sequence


def four_byte_number(sequence: bytes) -> int:
    return (((sequence[0] - 0x81) * 10 + sequence[1] - 0x30) * 126 + sequence[2] - 0x81) * 10 + sequence[3] - 0x30


def table(encoding: str) -> bytes:
    decoded, encoded = dict(decodings(encoding)), dict(encodings(encoding))
    lengths = bytearray([1] * 256)
    entries = []
    for sequence, text in decoded.items():
        if text:
            kind = PAIR if len(text) == 2 else BOTH if encoded.get(text) == sequence else DECODE_ONLY
            entries.append((kind, int.from_bytes(sequence), text))
        lengths[sequence[0]] = max(lengths[sequence[0]], len(sequence) if text else 2)
    for char, sequence in encoded.items():
        if len(sequence) == 4:
            entries.append((RANGE, four_byte_number(sequence), char))
        elif len(sequence) < 4 and decoded.get(sequence) != char:
            entries.append((ENCODE_ONLY, int.from_bytes(sequence), char))

    runs: list[tuple[int, int, list[str]]] = []
    for kind, key, text in sorted(entries):
        follows = runs and runs[-1][0] == kind != PAIR and runs[-1][1] + len(runs[-1][2]) == key
        if not follows or (kind == RANGE and ord(text) != ord(runs[-1][2][-1]) + 1):
            runs.append((kind, key, []))
        runs[-1][2].append(text)
    for kind, key, texts in runs:
        units = (texts[0] + texts[-1] if kind == RANGE else "".join(texts)).encode("utf-16-le")
        lengths += struct.pack("<IH", kind << 24 | key, len(units)) + units
    return bytes(lengths)


if __name__ == "__main__":
    for name in ENCODINGS:
        Path(__file__).with_name(f"{name}.bin").write_bytes(table(name))
