# csv and pickle write what CPython writes, read it back, and refuse bad data.
import collections
import csv
import io
import pickle

ROWS = [["a,b", 'say "hi"', "", None, 1.5], ["two\nlines", "back\\slash"], [""]]
for settings in [{}, {"quoting": csv.QUOTE_STRINGS}, {"doublequote": False, "escapechar": "\\", "delimiter": ";"}]:
    file = io.StringIO(newline="")
    csv.writer(file, **settings).writerows(ROWS)
    file.seek(0)
    print(repr(file.getvalue()), list(csv.reader(file, **settings)))


class Node:
    def __init__(self):
        self.me = self


loop = ([],)
loop[0].append(loop)
VALUE = [None, True, -1, 2**70, 0.5, "é\n", b"\xff", bytearray(b"x"), {1: (2, 3)}, {4}, collections.OrderedDict(a=len)]
for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
    print(pickle.dumps(VALUE, protocol).hex())
    value, node, again = pickle.load(io.BytesIO(pickle.dumps((VALUE, Node(), loop), protocol)))
    print(value == VALUE, node.me is node, again[0][0] is again)

for action in [
    lambda: list(csv.reader(['"a"b'], strict=True)), lambda: csv.reader([], delimiter="ab"),
    lambda: pickle.dumps({"key": [(item for item in ())]}),
    *[lambda data=data: pickle.loads(data) for data in [b"", b"K", b"0.", b"h\x01.", b"\xff", b"B\xff\xff\xff\x7f"]],
]:
    try:
        action()
    except Exception as error:
        print(type(error).__name__, error, getattr(error, "__notes__", ""))
