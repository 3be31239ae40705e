# The East Asian codecs agree on random text, and on the same bytes when they are cut up or damaged.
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


ENCODINGS = """
big5 big5hkscs cp932 cp949 cp950 euc_jis_2004 euc_jisx0213 euc_jp euc_kr gb18030 gb2312 gbk hz iso2022_jp iso2022_jp_1
iso2022_jp_2 iso2022_jp_2004 iso2022_jp_3 iso2022_jp_ext iso2022_kr johab shift_jis shift_jis_2004 shift_jisx0213
""".split()
COMMON = "a~\\\n¥éÊ\u0304æ\u0300あか\u309aｱ中文漢字한글똠€\U00020b9f"


def in_pieces(coder, data):
    return [coder(data[index : index + 1]) for index in range(len(data))] + [coder(data[:0], True)]


for encoding in ENCODINGS:
    lines = []
    for _ in range(150):
        text = "".join(rng.choices(COMMON + chr(rng.randrange(0x4E00, 0x9FA0)) * 6, k=rng.randrange(6)))
        data = text.encode(encoding, "replace")
        encoder = codecs.getincrementalencoder(encoding)("ignore").encode
        decoder = codecs.getincrementaldecoder(encoding)().decode
        lines.append(f"{text!a} {data} {outcome(text.encode, encoding)} {outcome(in_pieces, encoder, text)}")
        lines.append(f"{data} {outcome(in_pieces, decoder, data)}")
        damaged = data[: rng.randrange(9)] + rng.choice([b"", b"\xff", b"\x81", b"0"]) + data[-1:]
        lines.append(f"{damaged} {outcome(damaged.decode, encoding)}")
    report(encoding, lines)
