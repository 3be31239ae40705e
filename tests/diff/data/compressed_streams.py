import bz2
import io
import lzma
import threading
import zipfile
from compression import zstd

data = b"".join(b"%d," % (n * n % 1009) for n in range(9000))
for module, decompressor in [(bz2, bz2.BZ2Decompressor), (lzma, lzma.LZMADecompressor), (zstd, zstd.ZstdDecompressor)]:
    packed = module.compress(data)
    stream, pieces = decompressor(), []
    source = io.BytesIO(packed + b"after")
    while not stream.eof:
        pieces.append(stream.decompress(source.read(700) if stream.needs_input else b"", 1000))
    print(module.__name__, b"".join(pieces) == data, max(map(len, pieces)), stream.unused_data + source.read())
    for call in (stream.decompress, decompressor().decompress):
        try:
            call(b"not a stream at all, however long one looks at it")
        except Exception as error:
            print(type(error).__name__, error)

chain = [{"id": lzma.FILTER_DELTA, "dist": 4}, {"id": lzma.FILTER_LZMA2, "preset": 1}]
print(lzma.decompress(lzma.compress(data, lzma.FORMAT_RAW, filters=chain), lzma.FORMAT_RAW, filters=chain) == data)
prefix = zstd.ZstdDict(data[:5000], is_raw=True).as_prefix
print(zstd.decompress(zstd.compress(data, zstd_dict=prefix), zstd_dict=prefix) == data)

shared, outputs = bz2.BZ2Compressor(1), []
threads = [threading.Thread(target=lambda: outputs.append(shared.compress(data[:9000]))) for _ in range(4)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
print(bz2.decompress(b"".join(outputs) + shared.flush()) == data[:9000] * 4)

# One read of a member does not expand the whole of it.
with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_BZIP2) as file:
    file.writestr("zeros", bytes(3_000_000))
with zipfile.ZipFile(archive) as file, file.open("zeros") as member:
    print(len(member._read1(10)), len(member.read()))
