"""zlib gives the data back in whole or in pieces, and reports where a stream ends or breaks."""

import gzip
import zlib

data = b"".join(b"%d," % (n * n) for n in range(20_000))
packed = zlib.compress(data)
print(zlib.crc32(data), zlib.adler32(data, -5), zlib.decompress(packed) == gzip.decompress(gzip.compress(data)) == data)
reader = zlib.decompressobj()
pieces = [reader.decompress(packed + b"extra", 1000)]
twin = reader.copy()
while not reader.eof:
    pieces.append(reader.decompress(reader.unconsumed_tail, 50_000))
print([len(piece) for piece in pieces], reader.unused_data, pieces[0] + twin.flush() == data)
writer = zlib.compressobj(zdict=b"1,4,9,16")
with_dictionary = writer.compress(data[:50]) + writer.flush()
print(zlib.decompressobj(zdict=b"1,4,9,16").decompress(with_dictionary))
for broken in (packed[:-5], b"not zlib", with_dictionary):
    try:
        zlib.decompress(broken)
    except zlib.error as error:
        print(error)
