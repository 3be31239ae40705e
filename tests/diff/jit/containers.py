# Hot loops over dicts, text and slices stay right when the container changes under them.
from collections import namedtuple


def attempt(work, *args):
    try:
        return work(*args)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def hot(work, *args):
    return {repr(attempt(work, *args)) for _ in range(60)}


def walk(table, change):
    seen = []
    for count, (key, value) in enumerate(table.items()):
        seen.append((key, value))
        change(table, count)
    return seen, [key for key in table], [value for value in table.values()], list(zip(table.keys(), "ab", b"xy"))


def with_gaps():
    table = {number: [number] for number in range(9)}
    del table[0], table[4], table[5], table[8]
    return table


def swap_key(table, count):
    if count == 1:
        del table[1]
        table["new"] = 0


class Plain:
    def __init__(self):
        self.first, self.second = 1, 2


for change in [
    lambda table, count: None,
    lambda table, count: table.__setitem__(7, count),
    lambda table, count: table.pop(7, None),
    lambda table, count: table.clear(),
    swap_key,
]:
    print(hot(lambda change: walk(with_gaps(), change), change))
print(hot(lambda: walk(vars(Plain()), lambda table, count: None)))


class Noisy:
    def __init__(self, log):
        self.log = log

    def __del__(self):
        self.log.append("freed")


def replace(key):
    log = []
    table = {key: Noisy(log)}
    kept = table[key]
    table[key] = None
    log.append(type(kept).__name__)
    del kept
    table[key] = Noisy(log)
    table[key] = log.append("before")
    return log, key in table, "other" in table, table.get("other"), table.get("other", 5), table.get(key, 5)


for key in ["name", 3, "".join(["na", "me"]), Plain(), 2.0, (1, 2), []]:
    print(hot(replace, key))

counter = 0


def through_globals(namespace):
    total = 0
    for turn in range(50):
        namespace["counter"] = turn
        total += counter
    return total


print(hot(through_globals, {}), hot(through_globals, globals()))


def cut(sequence, start, stop, step):
    return sequence[start:stop], sequence[start:stop:step], sequence[::-1], sequence[1:], sequence[:] is sequence


def paste(start, stop, step, value):
    items = list(range(6))
    items[start:stop] = value
    items[start:stop:step] = items if value is None else value
    return items


for sequence in [list(range(6)), tuple(range(6)), "abcdef", "añb日ef", b"abcdef", bytearray(b"abcdef")]:
    for bounds in [(1, 4, 1), (None, -1, 2), (4, None, -1), (2**70, 0, None), (0, 3, 0), (True, 1.5, 1)]:
        print(hot(cut, sequence, *bounds))
for arguments in [(1, 3, 1, [7, 8]), (1, 3, 1, (7,)), (4, 2, -1, [7, 8]), (0, 6, 2, [1]), (0, 2, 1, 5)]:
    print(hot(paste, *arguments))


def mapped(function, items):
    results = []
    for result in map(function, items):
        results.append(result)
    return results


def stop_at_three(number):
    if number == 3:
        raise StopIteration
    return 12 // (number - 5)


for function in [stop_at_three, int, str, len]:
    for items in [[1, 2], [1, 2, 3, 4], [4, 5], ["1", "x"]]:
        print(hot(mapped, function, items))

Point = namedtuple("Point", "x y")


def numbers(point, number):
    return point.y, number.is_integer(), number.as_integer_ratio(), [turn for turn in reversed(range(point.x, 3))]


for arguments in [(Point(1, 2), 5), (Point(5, 2), 2.5), (tuple.__new__(Point, [1]), 5), (Point(0, 0), 1e300 > 0)]:
    print(hot(numbers, *arguments))

sums = [[0.1] * 10, [], [-0.0], [1e100, 1.0, -1e100], [0.5, 1, 2**70, 0.1], [1e308, 1e308], [0.1, 0.2, 1j], [0.5, ""]]
for terms in sums:
    print(hot(lambda terms: sum(term for term in terms), terms))
