"""Attribute sites stay right as they see more kinds of object, and as classes change."""


def make_class(number):
    class Kind:
        shared = number

        def __init__(self):
            for name in "abcdefgh"[: number % 8]:
                setattr(self, name, 0)
            self.value = number

        def method(self):
            return -number

    return Kind


class Slotted:
    __slots__ = ("value",)
    shared = 50

    def __init__(self):
        self.value = 51

    method = staticmethod(lambda: 52)


class Computed:
    shared = 60
    value = property(lambda self: 61, lambda self, value: None)

    def __getattr__(self, name):
        return lambda: 62


def visit(things):
    total = 0
    for thing in things:
        thing.value = thing.value + 1
        total += thing.value * 10_000 + thing.shared * 100 + thing.method()
    return total


things = [make_class(number)() for number in range(20)] + [Slotted(), Computed()]
for count in range(1, len(things) + 1):
    print(count, sum(visit(things[:count]) for _ in range(5)))

first = things[0]
for change in (
    lambda: setattr(type(first), "shared", 7),
    lambda: setattr(first, "method", lambda: 8),
    lambda: delattr(first, "method"),
    lambda: vars(first).update({"shared": 9, 1: 2}),
    lambda: setattr(type(first), "value", property(lambda self: 3, lambda self, value: None)),
    lambda: setattr(first, "__class__", type(things[1])),
):
    change()
    print([visit([first]) for _ in range(3)])

view = vars(things[2])
things[2].late = 1
del things[2].a
del things[2]
print(view)
