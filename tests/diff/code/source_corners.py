# Names from Unicode 16, mixed indentation, stray backslashes, frozen modules, and cycles in marshal.
import marshal
import sys

for source, mode in [
    (r"'\N{FACE WITH BAGS UNDER EYES}\N{garay digit one}\N{NBSP}'", "eval"),
    (r"f'\N{HARP}{1}', r'\N{HARP}', '\\N{HARP}'", "eval"),
    (r"'\N{HARP}\N{NO SUCH NAME}'", "eval"),
    (r"'\N{KEYCAP DIGIT ONE}'", "eval"),
    ("if 1:\n \t  x = 1\n    y = 2\n", "exec"),
    ("if 1:\n\tx = 1\n        y = 2\n", "exec"),
    ("self.size := 3\n", "exec"),
    ("1 + \\", "eval"),
    ("1 + \\", "exec"),
]:
    try:
        print(ascii(eval(compile(source, "<source>", mode))))
    except SyntaxError as error:
        print(type(error).__name__, error.msg, error.lineno, error.offset)

import __phello__.spam

print(__phello__.__spec__.origin, __phello__.spam.__spec__.origin, __phello__.spam.initialized)

cycle = ([1], {})
cycle[0].append(cycle)
cycle[1]["key"] = cycle
copy = marshal.loads(marshal.dumps(cycle))
print(copy, copy[0][1] is copy, copy[1]["key"] is copy)

for action in lambda: type("A", (), {"__doc__": "\udc80"}), lambda: bytearray(1).translate(b"short", 1):
    try:
        action()
    except ValueError as error:
        print(type(error).__name__)
print("\u13a0\u13a0.example".encode("idna"))

# A missing folder on the path is offered to zipimport, whose own import must not search the path.
sys.path.insert(0, "no such folder")
print(__import__("colorsys").__name__)
