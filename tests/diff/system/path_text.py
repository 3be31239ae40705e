import itertools
import os.path
import pathlib
import zlib

PIECES = ["/", ".", "..", "a", "é☃"]
paths = ["".join(parts) for length in range(6) for parts in itertools.product(PIECES, repeat=length)]
for function in os.path.normpath, os.path.splitroot:
    for convert in str, os.fsencode:
        print(zlib.crc32(repr([function(convert(path)) for path in paths]).encode()))
print(ascii(os.path.normpath("a/\ud800\0/./b/..")), os.path.splitroot(pathlib.Path("//x/y")))
