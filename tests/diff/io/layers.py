# Each layer of a text file buffers, flushes and closes through the methods of the one below.
import io
import sys


class Raw(io.RawIOBase):
    room = 1000

    def writable(self):
        return True

    def write(self, data):
        count = min(len(data), self.room)
        self.room -= count
        print("raw write", bytes(data[:count]), file=sys.__stdout__)
        return count or None

    def close(self):
        print("raw close")
        super().close()


with io.TextIOWrapper(io.BufferedWriter(Raw(), 16), "utf-16-be", newline="\r\n", line_buffering=True) as text:
    text.write("a")
    print("nothing yet")
    print(1, 2, sep="", file=text)
    text.reconfigure(encoding="ascii", errors="replace", line_buffering=False)
    text.write("é\n")

raw = Raw()
raw.room = 5
writer = io.BufferedWriter(raw, 4)
try:
    writer.write(b"0123456789ab")
except BlockingIOError as error:
    print("accepted", error.characters_written)
raw.room = 100
del writer

sys.stdin = io.StringIO("first\nsecond")
print(input("? "), input())
try:
    input()
except EOFError as error:
    print(error)

for mode, options in [("rw", {}), ("rbt", {}), ("q", {}), ("rb", {"encoding": "ascii"}), ("r", {"buffering": 0})]:
    try:
        open(__file__, mode, **options)
    except ValueError as error:
        print(error)
with open(__file__, encoding="utf-8") as file:
    print(next(file)[:12], type(file.buffer).__name__, file.buffer.raw.mode)
    try:
        file.tell()
    except OSError as error:
        print(error)
