# marshal round-trips its types in every version, and rejects bad data.
import io
import marshal

VALUE = [None, ..., True, -5, 2**40, -(3**90), 1.5, 2j, "é\ud800", b"b", (1,), {2: {3}}, frozenset({4}), StopIteration]
for version in range(marshal.version + 1):
    print(marshal.loads(marshal.dumps(VALUE, version)) == VALUE, end=" ")
print(marshal.dumps(VALUE, 2).hex())

loop = []
loop.append(loop)
print(marshal.loads(marshal.dumps(loop)))
code = compile("(lambda x: x[1:])('ab')", "f", "eval")
file = io.BytesIO(marshal.dumps(code) + b"N")
print(eval(marshal.load(file)), marshal.load(file))

for action in [
    lambda: marshal.dumps(object()), lambda: marshal.dumps(code, allow_code=False), lambda: marshal.dumps(loop, 2),
    *[lambda data=data: marshal.loads(data) for data in [b"", b"i1", b"?", b"0", b"r\0\0\0\0", b")\x01" * 3000]],
]:
    try:
        action()
    except (ValueError, EOFError, TypeError) as error:
        print(type(error).__name__, error)
