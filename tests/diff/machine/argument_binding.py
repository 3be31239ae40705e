"""A call site binds keywords and defaults correctly when hot, and when the function changes."""


def target(a, /, b, c=3, *, d, e=5):
    return a, b, c, d, e


class Point:
    def __init__(self, x, y=0, *, z=None):
        self.all = x, y, z


def attempt(call):
    try:
        return call()
    except TypeError as error:
        return str(error)


word = ["owned"]
calls = [
    lambda: target(1, 2, d=word),
    lambda: target(1, e=6, d=[4], b=2),
    lambda: target(1, 2, 3, 4),
    lambda: target(1, 2, b=2, d=4),
    lambda: target(a=1, b=2, d=4),
    lambda: target(1, 2),
    lambda: target(1, 2, d=4, ee=5),
    lambda: target(*word, *word, **{"d": 1}),
    lambda: Point(word, z=[1]).all,
    lambda: Point().all,
]
for change in None, ("__defaults__", (20, 30)), ("__kwdefaults__", {"d": 40}), ("__defaults__", None):
    if change:
        setattr(target, *change)
    for call in calls:
        results = [attempt(call) for _ in range(4)]
        assert results[1:] == results[:-1]
        print(results[0])

deep = eval("[" + "dict(a=1, b=2, c=3)," * 28 + "(1, 2, 3, 4, dict(d=4, e=5))]")
print(len(deep), deep[-1])
