"""numpy: arithmetic, shared memory, subclasses in both directions, and errors."""

import gc
import pickle
import weakref

import numpy as np

matrix = np.array([[4.0, 1.0], [1.0, 3.0]])
assert np.allclose(matrix @ np.linalg.solve(matrix, [1, 2]), [1, 2])
assert np.fft.ifft(np.fft.fft([1, 2, 3, 4])).real.round().tolist() == [1, 2, 3, 4]
assert np.random.default_rng(2**200).integers(0, 100, 3).tolist() == [63, 74, 76]
assert np.arange(12).reshape(3, 4)[1:, ::-2].tolist() == [[7, 5], [11, 9]]
assert pickle.loads(pickle.dumps(matrix, 5)).tolist() == matrix.tolist()

# C classes that extend builtin ones.
assert isinstance(np.float64(1.5), float) and type(1.0 + np.float64(1.5)) is np.float64
assert {1.5: "x", "é": "y"}[np.float64(1.5)] + {"é": "y"}[np.str_("é")] == "xy"
assert np.bytes_(b"ab").upper() == b"AB" and [0] * np.int64(2) == [0, 0]
assert not np.iterable(np.float64(1))

# Memory is shared in both directions.
store = bytearray(8)
np.frombuffer(store, np.uint8)[3] = 7
assert store[3] == 7
backwards = np.arange(6, dtype=np.int32)[::-2]
view = memoryview(backwards)
view[0] = 50
assert view.obj is backwards and view.tolist() == backwards.tolist() == [50, 3, 1]

# Objects are not copied.
items = [1, 2.5]
holder = np.empty(1, object)
holder[0] = items
items.append(3)
assert holder[0] is items and np.array(items).sum() == 6.5


class Tagged(np.ndarray):
    def __array_finalize__(self, source):
        self.tag = getattr(source, "tag", None)

    def __radd__(self, other):
        return "reflected"


tagged = np.arange(3).view(Tagged)
tagged.tag = "kept"
assert (tagged * 2).tag == "kept" and np.arange(3) + tagged == "reflected" and (tagged + 1).tolist() == [1, 2, 3]
tagged.tag = tagged
link = weakref.ref(tagged)
del tagged
gc.collect()
assert link() is None

try:
    np.zeros(2) + np.zeros(3)
except ValueError as error:
    assert "broadcast" in str(error)
else:
    raise AssertionError
