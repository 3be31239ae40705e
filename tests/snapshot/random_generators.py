"""A random generator, saved at each of its yields, has the same remaining values as the original.

An argument gives the number of generators.
"""
import random
import sys

from krait import snapshot

PRELUDE = """
import itertools, sys

class Guard:
    def __init__(self, log, swallows):
        self.log, self.swallows = log, swallows
    def __enter__(self):
        return len(self.log)
    def __exit__(self, kind, error, traceback):
        self.log.append(repr(error))
        return self.swallows and kind is not GeneratorExit
"""
EXPRESSIONS = [
    "({e} + {e})", "(yield {e})", "(yield {e})", "max({e}, {e})", "[{e}, {e}][1]", "({e} if {e} % 2 else {e})",
    "({e} and {e})", "len(f'{({e})}')", "dict(k={e}, j={e})['j']", "(lambda: b)()", "[a, b].count({e})",
    "sum([v + a for v in ({e}, 1)])", "int(a < {e} < {e})",
]
ITERABLES = [
    "range(2)", "[a, {e}]", "{1: 0, 2: 0}", "(v + b for v in (1, 2))", "map(len, 'xy')",
    "itertools.islice(itertools.count(a), 2)", "reversed(range(2))",
]
SIMPLE = [
    "a = {e}", "b += {e}", "yield a, b", "yield {e}", "log.append({e})", "yield repr(sys.exception())", "yield log[:]",
    "if {e} % 3 == 0: raise ValueError(a)", "a = yield from {g}", "yield from {g}",
]
COMPOUND = [
    ["for a in {i}:"], ["if {e} % 2:", "else:"], ["try:", "finally:"], ["try:", "except ValueError as error:"],
    ["try:", "except (KeyError, ValueError):", "else:", "finally:"], ["with Guard(log, {e} % 2) as a:"],
    ["try:", "except* ValueError:"],
]


class Writer:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.defined = 0

    def fill(self, template, depth=0):
        template = template.replace("{i}", self.chance.choice(ITERABLES))
        inner = f"g{self.chance.randrange(self.defined)}(log, a)" if self.defined else "g(log, a)"
        parts = template.replace("{g}", inner).split("{e}")
        return parts[0] + "".join(self.expression(depth + 1) + part for part in parts[1:])

    def expression(self, depth):
        if depth > 2 or self.chance.random() < 0.3:
            return self.chance.choice(["a", "b", "1", "7"])
        return self.fill(self.chance.choice(EXPRESSIONS), depth)

    def block(self, depth):
        for _ in range(self.chance.randint(1, 3)):
            if depth < 3 and self.chance.random() < 0.5:
                for head in self.chance.choice(COMPOUND):
                    yield "    " * depth + self.fill(head)
                    yield from self.block(depth + 1)
            else:
                yield "    " * depth + self.fill(self.chance.choice(SIMPLE))

    def program(self):
        lines = [PRELUDE, "def g(log, a):", "    return (yield a)"]
        for self.defined in range(2):
            lines += [f"def g{self.defined}(log, a):", "    b = yield a", *self.block(1), "    return b"]
        return "\n".join(lines)


def advance(job, turn):
    """What a turn gives, and whether there may be another. Some turns throw."""
    try:
        return job.throw(ValueError(turn)) if turn % 11 == 10 else job.send(turn or None), True
    except StopIteration as stop:
        return ("returned", stop.value), False
    except Exception as error:
        return ("raised", repr(error), repr(error.__context__)), False


def remaining(job, log, first):
    results = []
    for turn in range(first, 30):
        result, goes_on = advance(job, turn)
        results.append(result)
        if not goes_on:
            break
    return results, log[:]


# A generator that is dropped half way may well yield again from a finally clause.
sys.unraisablehook = lambda _: None
saved = 0
for seed in range(int(sys.argv[1]) if sys.argv[1:] else 150):
    source, names = Writer(seed).program(), {"__name__": "generated"}
    exec(source, names)
    log = []
    results, final_log = remaining(names["g1"](log, 0), log, 0)
    log = []
    job = names["g1"](log, 0)
    for turn in range(len(results)):
        for twin in snapshot.loads(snapshot.dumps((job, log))), snapshot.clone((job, log)):
            assert remaining(*twin, turn) == (results[turn:], final_log), f"seed {seed}, turn {turn}:\n{source}"
        saved += 1
        advance(job, turn)
assert saved > 1000, saved
print(saved, "yields")
