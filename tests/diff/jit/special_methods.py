# Inlined special methods, variadic callees and iterators that are objects stay right when they misbehave.
def attempt(work, *args):
    try:
        return work(*args)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def hot(work, *args):
    return {repr(attempt(work, *args)) for _ in range(40)}


class Answer:
    def __init__(self, answer):
        self.answer, self.log = answer, []

    def give(self):
        if isinstance(self.answer, type):
            raise self.answer("raised")
        return self.answer

    def __repr__(self):
        return "Answer"


class Ordered(Answer):
    def __lt__(self, other):
        return self.give()

    def __gt__(self, other):
        return "reflected" if self.answer is None else NotImplemented

    def __eq__(self, other):
        return self.give()

    def __contains__(self, item):
        return self.give()


class True_(Answer):
    def __bool__(self):
        return self.give()


class Sized(Answer):
    def __len__(self):
        return self.give()


class Counting(Answer):
    def __iter__(self):
        return self

    def __next__(self):
        self.log.append(0)
        if len(self.log) > 3:
            raise StopIteration
        return self.give()


class Managed(Answer):
    def __enter__(self):
        return self.give()

    def __exit__(self, *details, **options):
        self.log.append((details[0], len(details), options))
        return True

    @property
    def value(self):
        return self.log

    @value.setter
    def value(self, value):
        self.log.append((value, self.give()))


def manage(answer):
    manager = Managed(answer)
    with manager as entered:
        manager.value = (1, 2.5)
        1 / entered
    return manager.value


tests = [
    lambda answer: Ordered(answer) < Ordered(None),
    lambda answer: "yes" if Ordered(answer) < Ordered(0) else "no",
    lambda answer: Ordered(answer) == 1,
    lambda answer: (1, 2) not in Ordered(answer),
    lambda answer: "yes" if True_(answer) else "no",
    lambda answer: not Sized(answer),
    lambda answer: len(Sized(answer)) + 1,
    lambda answer: [item for item in Counting(answer)],
    manage,
]
for test in tests:
    for answer in [True, False, 2, 0, -1, 2**70, "text", NotImplemented, KeyError, StopIteration]:
        print(hot(test, answer), end=" ")
    print()


def variadic(first=0, *rest, flag=False, **others):
    others["seen"] = len(others)
    return first, rest, flag, others


def forward(values, keywords):
    return variadic(*values, **keywords), keywords


print(hot(lambda: [variadic(), variadic(1, 2.5, (3, 4)), variadic(flag=1), variadic(1, other=2)]))
for arguments in [((1,), {}), ((1, 2), {"flag": 1, "x": 2}), ([1], {"first": 1}), ((), None), ((), {1: 2})]:
    print(hot(forward, *arguments))


def drain(make):
    iterator = make()
    return [item for item in iterator], list(iterator)


def twice():
    iterator = iter(range(5))
    return zip(iterator, enumerate(iterator))


def leftovers():
    longer = iter([1, 2, 3, 4])
    return [pair for pair in list(map(lambda pairs: pairs, [zip(longer, "ab")]))[0]], list(longer)


makers = [
    lambda: enumerate("abc", 5),
    lambda: enumerate("abc", 2**62 - 2),
    lambda: zip([1, 2], (3, 4, 5), range(9), b"xyz"),
    lambda: zip([1], (3, 4), strict=True),
    lambda: enumerate({1: 2, 3: 4}.items()),
    lambda: iter({1: 2}.values()),
    lambda: iter(vars(Answer(1))),
    twice,
]
for make in makers:
    # Each gets its own copy of the loop.
    print(hot(type(drain)(drain.__code__.replace(), globals()), make))
print(hot(leftovers))

for arguments in [(7, 2, 3), (-7, 2, 3), (7, -2, 3), (7, 0, 3), (1.5, 0.5, 2.5), (1, 1.0, True)]:
    print(hot(lambda a, b, c: (min(a, b, c), max(c, b, a), divmod(a, b)), *arguments))
print([hot(lambda text: ord(text), text) for text in ["a", "é", "ab", ""]])
