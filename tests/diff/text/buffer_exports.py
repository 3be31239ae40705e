# An exported buffer cannot be resized, and views of it see the same bytes in other shapes.
import io


def attempt(function, *args):
    try:
        print(function(*args))
    except (BufferError, TypeError, ValueError, IndexError, NotImplementedError) as error:
        print(type(error).__name__, error)


array = bytearray(range(12))
with memoryview(array) as view:
    attempt(array.append, 1)
    backwards = view[::-3]
    backwards[:2] = b"ab"
    print(array, backwards.tolist(), backwards.strides, backwards.contiguous, bytes(backwards))
    grid = view.cast("H", (2, 3))
    print(grid.tolist(), grid[1, -1], grid.tobytes("F"), grid == view, grid.cast("B") == array)
    attempt(grid.__getitem__, 0)
    attempt(grid.__setitem__, (0, 0), 65536)
    view[1:] = view[:-1]
attempt(len, view)
attempt(array.clear)
del backwards, grid
array += b"!"
print(array)


class Shrinks:
    def __index__(self):
        array.clear()
        return 1


attempt(array.__setitem__, 5, Shrinks())


class Exporter:
    def __buffer__(self, flags):
        print("export", flags)
        return memoryview(b"data")

    def __release_buffer__(self, view):
        print("release", bytes(view))


print(b"-".join([Exporter(), b"x"]))
with memoryview(Exporter()) as outer:
    inner = outer[1:]
print(inner.tobytes())
del inner

stream = io.BytesIO(b"shared")
with stream.getbuffer() as view:
    view[0] = ord("S")
    attempt(stream.write, b"x")
print(stream.getvalue())
