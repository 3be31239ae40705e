# Random reads, writes and seeks through each kind of stream behave as they do on a plain list of items.
import binascii
import io
import random
import tempfile

rng = random.Random(1)


def outcome(function, *args):
    try:
        return ascii(function(*args))
    except Exception as error:
        return ascii((type(error).__name__, str(error)))


def report(label, lines):
    print(label, len(lines), binascii.crc32("\n".join(lines).encode()), lines[-1][:70])


def exercise(stream, data, methods):
    lines = []
    for _ in range(1500):
        name = rng.choice(methods)
        size = rng.randrange(25)
        args = {"write": (data[size : size + rng.randrange(20)],), "seek": (size * 3,), "truncate": (size * 9,)}
        args = args.get(name, () if name in ("tell", "flush") else (size,))
        lines.append(f"{name}{args!a} {outcome(getattr(stream, name), *args)}")
    stream.seek(0)
    return [*lines, ascii(stream.read())]


TEXT = "one\ntwö\r\n€3\rfour \U0001f600\n\n" * 3
METHODS = ["read", "readline", "write", "write", "seek", "tell", "flush", "truncate"]
for size in (1, 7, 64):
    report("buffered", exercise(io.BufferedRandom(io.BytesIO(), size), TEXT.encode(), METHODS))
    with tempfile.TemporaryFile(buffering=size * 2) as file:
        report("file", exercise(file, TEXT.encode(), METHODS))
report("bytes", exercise(io.BytesIO(b"start"), TEXT.encode(), METHODS))

for newline in (None, "", "\n", "\r", "\r\n"):
    report("string", exercise(io.StringIO(TEXT, newline), TEXT, METHODS))
    for encoding in ("utf-8", "utf-16", "utf-7"):
        stream = io.TextIOWrapper(io.BytesIO(TEXT.encode(encoding)), encoding, newline=newline)
        stream._CHUNK_SIZE = rng.randrange(1, 12)
        marks = []
        while True:
            cookie = stream.tell()
            piece = stream.readline() if rng.random() < 0.5 else stream.read(rng.randrange(1, 4))
            marks.append((cookie, piece))
            if not piece:
                break
        seen = stream.newlines
        for index, (cookie, _) in enumerate(marks):
            stream.seek(cookie)
            assert stream.read() == "".join(piece for _, piece in marks[index:])
        report(f"{encoding} {seen!a}", [ascii(piece) for _, piece in marks])
