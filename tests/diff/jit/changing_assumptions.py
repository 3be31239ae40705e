# Each loop runs hot on one kind of value, and then meets another.
import builtins
from array import array


def step(x):
    return x + 1


def rebinding():
    global step
    total = 0
    for i in range(4000):
        total += step(i) + len("ab")
        if i == 2000:
            step = lambda x: x - 1
        if i == 3000:
            globals()["len"] = lambda _: 100
        if i == 3500:
            step.__code__ = (lambda x: 0).__code__
    del globals()["len"]
    return total


print(rebinding(), builtins.len("ab"))


class Vector:
    scale = 2

    def __init__(self, x, y=0, *, z=0):
        self.x, self.y, self.z = x, y, z

    def __add__(self, other):
        if other.x < 0:
            return NotImplemented
        return Vector(self.x + other.x, z=other.z)

    def __getitem__(self, key):
        row, column = key
        return self.x * row + column

    def __setitem__(self, key, value):
        self.y = 100 // value

    @property
    def size(self):
        return self.x * self.scale


def operators():
    total, vector = 0, Vector(1)
    for i in range(3000, -3, -1):
        try:
            total += (vector + Vector(i)).size + vector[i, 2]
            vector[i] = i
        except (TypeError, ZeroDivisionError) as error:
            print(i, error)
        if i == 1000:
            Vector.scale = 0.5
        if i == 500:
            Vector.__init__.__defaults__ = (7,)
            Vector.__init__.__kwdefaults__["z"] = 9
    return total, vars(Vector(1))


print(operators())


def arithmetic(values):
    results = []
    for a, b in values:
        try:
            unary = -a, abs(a), a // 8, a % 7, a**2
            results.append((a + b, a - b, a * b, a // b, a % b, a / b, a < b, min(a, b), unary))
        except ArithmeticError as error:
            results.append(type(error).__name__)
    return results[-1]


warm = [(n - 1000, n % 13 + 1) for n in range(2000)]
edges = [(2**62 - 1, 1), (-(2**62), -1), (-7, 2), (7, -2), (1, 0), (2**53 + 1, 3)]
for last in [*edges, (0.5, 2), (1e300, 1e-300), (True, True)]:
    print(arithmetic([*warm, last]))


def indexing(container, indices):
    total = 0
    for index in indices:
        try:
            total += hash(container[index] == container[0])
        except IndexError:
            total -= 1000
    return total


arrays = [array(code, [1, 2, 1]) for code in "di"]
for container in [1, 2, 1], (1, 2, 1), "aba", "aéa", b"aba", bytearray(b"aba"), *arrays:
    print(indexing(container, [0, 1, 2] * 700 + [-1, -3, 3, -4]))


def stages(limit):
    sent = yield 0
    for n in range(limit):
        sent = yield n + (sent or 0)
    return "done"


def driving():
    total = 0
    for turn in range(500):
        generator = stages(4)
        next(generator)
        try:
            while True:
                total += generator.send(turn)
        except StopIteration as stop:
            total += len(stop.value)
        total += sum(a * b for a, b in zip(stages(3), range(turn, 0, -2)))
    return total


print(driving())


async def fibonacci(n):
    return n if n < 2 else await fibonacci(n - 1) + await fibonacci(n - 2)


try:
    fibonacci(18).send(None)
except StopIteration as stop:
    print(stop.value)


def consuming(rows):
    results = []
    for row in rows:
        try:
            results.append((sum(x + 1 for x in row), list(x for x in row), set(x for x in row)))  # noqa: C400, C401
        except TypeError as error:
            results.append(str(error))
    return results[-1]


for last in [1, 2.5, 0.1, 0.2], [2**62 - 2, 5], [1, None], [], [True, 7]:
    print(consuming([[1, 2, 3]] * 500 + [last]))


def least(rows):
    return [min(iter(row), key=lambda x: -x) for row in rows][-1]


def through_the_dict():
    total = 0
    for i in range(3000):
        vector = Vector(i)
        own = vars(vector)
        vector.x += 1
        total += (1 if i > 2900 else "x") in own
        vector.x += 1
        total += own["x"]
    return total


print(least([[9, 1, 2]] * 100), through_the_dict())
