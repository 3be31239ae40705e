"""Prints a random Python program whose output every correct Python 3.14 agrees on.

Usage: random_program.py SEED, or random_program.py --run FIRST COUNT to run several and print their output.

The programs always end. Their loops are hot enough to specialise, and the values in them change kind
part-way, so that a site trained on small ints meets big ints, floats and instances. Each statement's
result or exception goes into a running checksum, and so does the order in which objects die.
"""

import random
import sys
from collections.abc import Callable

PRELUDE = """\
import sys, zlib
checksum = 0

def note(*values):
    global checksum
    checksum = zlib.crc32(repr(values).encode(), checksum)

sys.unraisablehook = lambda report: note(report.exc_type)

def tame(value):
    if type(value) is int and not -2**130 < value < 2**130:
        return value % (2**64 + 13) - 2**63
    return value.real if type(value) is complex else value

class Mortal:
    def __init__(self, name): self.name = name
    def __del__(self): note('died', self.name)

class Guard:
    def __init__(self, swallows): self.swallows = swallows
    def __enter__(self):
        note('enter')
        return 7
    def __exit__(self, kind, error, traceback):
        note('exit', kind)
        return self.swallows

class Box:
    __match_args__ = ('x', 'y')
    shared = 3
    def __init__(self, x, y=2): self.x, self.y = x, y
    def __repr__(self): return type(self).__name__
    def __getitem__(self, index): return self.x if index else self.y
    def __call__(self, value): return value - self.y
    def get(self, extra=0): return self.x + extra
    @property
    def both(self): return self.x - self.y

class Crate(Box):
    def __init__(self, x, y=5):
        self.extra = y
        super().__init__(y=x, x=y)
    def __add__(self, other): return self.x + other
    def __rsub__(self, other): return other - self.y
    def get(self, extra=1): return super().get(extra) * 2

class Slim:
    __slots__ = ('x', 'y')
    shared = both = 0.5
    def __init__(self, x, y=1): self.x, self.y = x, y
    def __repr__(self): return 'Slim'
    def get(self, extra=2): return self.y - extra

g = 1
"""

SMALL = ["0", "1", "2", "3", "7", "-1", "-5", "255", "1000"]
EDGES = [
    *(str(sign * 2**bits + offset) for bits in (31, 53, 62, 63) for sign in (1, -1) for offset in (-1, 0, 1)),
    *("0.0", "-0.0", "0.1", "-2.5", "1e308", "5e-324", "1e-77", "1.2e77", "1e154", "1e999", "4.611686018427388e18"),
    *("True", "False", "3037000500", "2147483648.0"),
]
VARIABLES = ["a", "b", "c", "d"]
ERRORS = ["ArithmeticError", "ZeroDivisionError", "(TypeError, LookupError)", "ValueError", "Exception"]

type Lines = list[str]


def indented(lines: Lines) -> Lines:
    return ["    " + line for line in lines]


class Writer:
    """Writes one program. Names are defined before their use, and a function calls only earlier ones."""

    def __init__(self, seed: int) -> None:
        self.dice = random.Random(seed)
        self.functions: list[str] = []
        self.generators: list[str] = []
        self.in_generator = False
        self.in_loop = False
        self.serial = 0

    def pick(self, *options: str) -> str:
        return self.dice.choice(options)

    def fresh(self, stem: str) -> str:
        self.serial += 1
        return f"{stem}{self.serial}"

    def constant(self) -> str:
        return f"({self.pick(*(EDGES if self.dice.random() < 0.3 else SMALL))})"

    def fill(self, template: str, depth: int) -> str:
        """Replaces each E with an expression, V with a variable, T with a test and S with something to iterate."""
        makers: dict[str, Callable[[], str]] = {
            "E": lambda: self.expression(depth),
            "V": lambda: self.pick(*VARIABLES),
            "T": lambda: self.test(depth),
            "S": lambda: self.iterable(depth),
        }
        first, *rest = template.split("$")
        return first + "".join(makers[piece[0]]() + piece[1:] for piece in rest)

    def test(self, depth: int) -> str:
        compare = self.pick("<", "<=", "==", "!=", ">", ">=")
        simple = f"$E {compare} $E"
        forms = (simple, simple, f"$V {compare} $E < $V", "not $E", "i % 3", "i > 150", "$T and $T", "($T or $T)")
        return self.fill(self.pick(*forms) if depth > 0 else simple, depth - 1)

    def iterable(self, depth: int) -> str:
        forms = ["range(i % 4)", "range(3, 0, -1)", "($E, $E)", "[$E, $V, $V]", "items[:3]", "list(table.values())"]
        forms += ["range(2**62 - 2, 2**62 + 1)", "map(abs, ($V, $E))", "reversed([$V, $E])"]
        if depth > 0:
            forms += ["(k + $V for k in $S if $T)", *(f"{name}($V, $E, i)" for name in self.generators[-2:])]
        return self.fill(self.pick(*forms), depth - 1)

    def expression(self, depth: int) -> str:
        if depth <= 0 or self.dice.random() < 0.15:
            return self.pick(*VARIABLES, *VARIABLES, "i", "g", "box.x", self.constant(), self.constant())
        arithmetic = f"($E {self.pick('+', '+', '-', '-', '*', '*', '/', '//', '%', '&', '|', '^')} $E)"
        others = [
            *("(-$E)", "(~int($E))", "abs($E)", "float($E)", "int($E)", "round($E)", "min($E, $E)", "max($E, $E)"),
            *("($E << i % 67)", "($E >> i % 67)", "tame($E ** 2)", "divmod($E, $E)[i & 1]", "($E if $T else $E)"),
            *("($E or $E)", "($E and $E)", "($T)", "items[i % 5 - 2]", "table.get(i % 4, $E)", "table[i % 5]"),
            *("box.get()", "box.get(extra=$E)", "box.both", "box.shared", "box[i & 1]", "box($E)", "(box + $E)"),
            *("($E - box)", "Box($E).y", "Crate($E, $E).get()", "sum($S)", "len([k for k in $S if $T])"),
            *("sum([k * $E for k in $S])", "len({str(k): $E for k in $S})", "any(k > $E for k in $S)"),
            *("(lambda k, m=$E: k - m + $V)($E)", "len(f'{$V}{$V!r:>5}')", "next(iter($S), $E)"),
            *(f"{name}({self.pick('$E, $E, i', '$E, i=i, b=$E', '*($E, $V, i)')})" for name in self.functions[-2:]),
        ]
        return self.fill(arithmetic if self.dice.random() < 0.55 else self.pick(*others), depth - 1)

    def simple_statement(self) -> Lines:
        target, mortal = self.pick(*VARIABLES), self.fresh("")
        forms = [
            *["$V = tame($E)"] * 6,
            *[f"{target} {self.pick('+=', '-=', '*=', '//=', '^=')} $E; {target} = tame({target})"] * 2,
            *("$V, $V = $V, tame($E)", "$V, *_ = $S; a, b, c, d = map(tame, (a, b, c, d))", "note($E)"),
            *("note($V + ($V := tame($E)), $V)", "items[i % 4] = tame($E)", "items.append(tame($E)); del items[0]"),
            *("table[i % 5] = tame($E)", "table.pop(i % 7, None)", "box.x = tame($E)", "g = tame($E)"),
            *(f"box = {self.pick('Box', 'Crate', 'Slim')}($V)", "if i == 170: Box.shared = $V", "assert $T, 'no'"),
            *(f"held = Mortal({mortal})", "held = None", f"note(Mortal({mortal}).name)", "if $T: raise ValueError(i)"),
            *(f"held = [Mortal({mortal}), Mortal(-{mortal})][i & 1]", "if $T: return $V"),
            "if i == 160: Box.get = lambda self, extra=4: extra - self.y",
        ]
        if self.in_loop:
            forms += ["if $T: break", "if $T: continue"] * 2
        if self.in_generator:
            forms += ["yield tame($E)", "$V = (yield $V) or $V", "yield from map(tame, $S)"] * 3
        return [self.fill(self.pick(*forms), 2)]

    def block(self, depth: int, *, in_loop: bool | None = None) -> Lines:
        outer, self.in_loop = self.in_loop, self.in_loop if in_loop is None else in_loop
        lines = [line for _ in range(self.dice.randint(1, 3)) for line in self.statement(depth - 1)]
        self.in_loop = outer
        return indented(lines)

    def clause(self, header: str, depth: int, *, in_loop: bool | None = None) -> Lines:
        return [self.fill(header, 1), *self.block(depth, in_loop=in_loop)]

    def perhaps(self, header: str, depth: int) -> Lines:
        return self.clause(header, depth) if self.dice.random() < 0.4 else []

    def closure(self) -> Lines:
        name, target = self.fresh("inner"), self.pick(*VARIABLES)
        body = [f"nonlocal {target}", self.fill(f"{target} = tame($E + k)", 1), self.fill("return $E", 1)]
        return [f"def {name}(k):", *indented(body), self.fill(f"note($V, {name}($E), $V)", 1)]

    def driven_generator(self) -> Lines:
        name = self.fresh("running")
        steps = ["note(next(%s, None))", "note(%s.send($V))", "note(%s.throw(ValueError(i)))", "note(%s.close())"]
        body = [self.fill(step % name, 0) for step in [steps[0], *self.dice.choices(steps, k=2)]]
        start = self.fill(f"{name} = {self.pick(*self.generators)}($V, $V, i)", 0)
        return [start, "try:", *indented(body), "except StopIteration as stop:", "    note(stop.value)", f"del {name}"]

    def statement(self, depth: int) -> Lines:
        match self.dice.randrange(20) if depth > 0 else None:
            case 0 | 1:
                return self.clause("if $T:", depth) + self.perhaps("elif $T:", depth) + self.perhaps("else:", depth)
            case 2 | 3:
                target = self.pick(*VARIABLES)
                header, *body = self.clause(f"for {target} in $S:", depth, in_loop=True)
                return [header, f"    {target} = tame({target})", *body, *self.perhaps("else:", depth)]
            case 4:
                count = self.fresh("count")
                return [f"{count} = 3", *self.clause(f"while ({count} := {count} - 1) and $T:", depth, in_loop=True)]
            case 5 | 6 | 7:
                handler = [f"except {self.pick(*ERRORS)} as error:", "    note(repr(error))", *self.block(depth)]
                return self.clause("try:", depth) + handler + self.perhaps("else:", depth)
            case 8:
                return [*self.clause("try:", depth), "finally:", self.fill("    note('finally', $V)", 0)]
            case 9:
                return self.clause(self.pick("with Guard(i & 1):", "with Guard(True) as $V, Guard(False):"), depth)
            case 10:
                subject = self.pick("$E", "($E, $V)", "box", "items", "table")
                patterns = ["0 | 1 | -1", "int(k) if k > $V", "float()", "(k, 0)", "[k, *_] if $T", "{1: k}"]
                patterns += ["Crate(x=k)", "Box(k, 2)"]
                cases = [*self.dice.sample(patterns, 3), "_"]
                arms = [line for case in cases for line in self.clause(f"case {case}:", min(depth, 1))]
                return [self.fill(f"match {subject}:", 1), *indented(arms)]
            case 11:
                return self.closure()
            case 12 if self.generators:
                return self.driven_generator()
            case _:
                return self.simple_statement()

    def guarded(self, depth: int) -> Lines:
        """A block whose failure is recorded, and does not stop the rest."""
        return ["try:", *self.block(depth), "except Exception as error:", "    note(repr(error))"]

    def opening(self, header: str) -> Lines:
        setup = ["global g", "a, b = tame(a), tame(b)", f"c, d = {self.constant()}, {self.constant()}", "held = None"]
        return [header, *indented([*setup, "box, items, table = Box(a), [1, b, 3, 4], {0: a, 1: 2, 2: d}"])]

    def helper(self) -> Lines:
        self.in_generator = self.dice.random() < 0.5
        name = self.fresh("helper")
        body = self.guarded(2) + self.guarded(1) + ["yield a"] * self.in_generator + [self.fill("return tame($E)", 1)]
        (self.generators if self.in_generator else self.functions).append(name)
        self.in_generator = False
        return self.opening(f"def {name}(a, b, i):") + indented(body)

    def hot_loop(self) -> Lines:
        name = self.fresh("loop")
        # Values that have drifted to zero or NaN test little, so they are renewed: with small ints at first.
        renewal = f"if i % 8 == 0: a, b, c, d = (i, 3, -i, 7) if i < 120 else (i, {self.constant()}, -i, d)"
        body = [renewal, *(line for _ in range(4) for line in self.guarded(2)), "note(a, b, c, d)"]
        loop = ["for i in range(start, 200):", *indented(["progress[0] = i + 1", *body])]
        calls = ["progress = [0]", f"while progress[0] < 200: note({name}(1, 2, progress[0]))"]
        return [*self.opening(f"def {name}(a, b, start):"), *indented(loop), *calls, f"print({name!r}, checksum)"]

    def program(self) -> str:
        parts = [self.helper() for _ in range(3)] + [self.hot_loop() for _ in range(3)]
        return PRELUDE + "".join("\n" + "\n".join(part) + "\n" for part in parts)


def main(arguments: list[str]) -> None:
    match arguments:
        case ["--run", first, count]:
            for seed in range(int(first), int(first) + int(count)):
                print("seed", seed, flush=True)
                exec(compile(Writer(seed).program(), f"<seed {seed}>", "exec"), {"__name__": "__main__"})
        case [number]:
            print(Writer(int(number)).program(), end="")
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
