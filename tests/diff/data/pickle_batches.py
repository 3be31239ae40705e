# Pickles are byte for byte CPython's at the edges of a batch, and reading one leaves a file just after it.
import hashlib
import io
import pickle

values = [maker(range(n)) for n in (0, 1, 2, 999, 1000, 1001, 2000, 2001) for maker in (list, dict.fromkeys, set)]
words = [f"word {n}" for n in range(700)]
values += [words + words, [(n, -n, n * 70_000, n / 3, "é" * (n % 3), None, n > 5) for n in range(300)]]
for protocol in range(6):
    pickles = [pickle.dumps(value, protocol) for value in values[:-1]]
    print(protocol, hashlib.sha256(b"".join(pickles)).hexdigest()[:16])
    pickles.append(pickle.dumps(values[-1], protocol))
    assert [pickle.loads(data) for data in pickles] == values
    for size in (7, 100, 1 << 16):
        file = io.BufferedReader(io.BytesIO(b"|".join(pickles)), size)
        print([pickle.load(file) == value and file.read(1) for value in values][-3:])

unpickler = pickle.Unpickler(io.BytesIO(b"K\x01q\x01K\x02q\x00K\x03\x94K\x04q\x07h\x01h\x02\x86."))
print(unpickler.load(), sorted(unpickler.memo.copy().items()), type(unpickler.memo).__name__)
