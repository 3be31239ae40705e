"""Data nested a million deep can be freed, and anything that walks it finishes or raises."""

import collections  # noqa: F401
import copy
import functools  # noqa: F401
import gc
import itertools  # noqa: F401
import json
import marshal
import pickle
import sys
import types  # noqa: F401

from _harness import MILLION, raises, survives


class Node:
    def __init__(self, inner):
        self.inner = inner


def nested(wrap, depth=MILLION, core=()):
    gc.disable()
    for _ in range(depth):
        core = wrap(core)
    return core


def attempt(*operations):
    for operation in operations:
        try:
            operation()
        except RecursionError, TypeError, ValueError, pickle.PicklingError, AttributeError:
            pass


def exercise(wrap, depth):
    first, second = nested(wrap, depth), nested(wrap, depth)
    walkers = repr, str, hash, pickle.dumps, json.dumps, marshal.dumps, copy.deepcopy, next, len, bool
    attempt(*(lambda walk=walk: walk(first) for walk in walkers))
    attempt(lambda: first == second, lambda: first < second, lambda: first(), lambda: first.missing)
    attempt(lambda: isinstance(0, first), lambda: issubclass(int, first), lambda: first.__parameters__)
    gc.collect()


for wrap in "[x]", "(x,)", "{0: x}", "Node(x)":
    survives(f"exercise(lambda x: {wrap}, MILLION)")

for wrap in [
    "frozenset([x])", "slice(x)", "collections.deque([x])", "collections.OrderedDict(a=x)", "Exception(x)",
    "collections.defaultdict(None, a=x)", "types.SimpleNamespace(a=x)", "types.CellType(x)", "lambda: x",
    "map(abs, x)", "filter(None, x)", "zip(x)", "enumerate(x)", "iter([x])", "itertools.chain(x)",
    "itertools.islice(x, 5)", "itertools.takewhile(abs, x)", "itertools.cycle(x)", "itertools.groupby(x)",
    "itertools.pairwise(x)", "itertools.accumulate(x)", "itertools.zip_longest(x)", "itertools.batched(x, 1)",
    "(item for item in x)", "x.__eq__", "staticmethod(x)", "property(x, doc='')",
    "functools.partial(len, x)", "list[x]", "ExceptionGroup('', [x or ValueError()])",
    "types.MappingProxyType(x if x != () else {})",
]:  # fmt: skip
    survives(f"exercise(lambda x: {wrap}, 200_000)", RecursionError)

raises("json.loads('[' * MILLION)", RecursionError)
raises("json.loads('{\"a\":' * MILLION)", RecursionError)
raises(r"marshal.loads(b')\1' * MILLION + b'N')", ValueError)
survives(r"pickle.loads(b')' + b'\x85' * MILLION + b'.')")
survives("import re; re.compile('(' * 50_000 + ')' * 50_000)", RecursionError)
survives("import re; assert re.match('(a|b)*c', 'ab' * MILLION) is None")
survives("error = nested(lambda x: ExceptionGroup('', [x or OSError()])); error.split(KeyError)", RecursionError)
survives("'a'.startswith(nested(lambda x: (x,)))", TypeError)


def chained_exceptions():
    error = None
    for _ in range(MILLION):
        error, error.__context__ = ValueError(), error
    raise error


raises(chained_exceptions, ValueError)

# With the limit out of the way, native recursion still stops in time, and Python's goes as deep as it asks.
sys.setrecursionlimit(2**31 - 1)
for wrap in "[x]", "{0: x}":
    survives(f"exercise(lambda x: {wrap}, 200_000)")
survives("def depth(n): return n and depth(n - 1) + 1\nassert depth(MILLION) == MILLION")
raises("sys.setrecursionlimit(2 * MILLION)\ndef endless(): endless()\nendless()", RecursionError)
for method, use in [
    ("__repr__", "repr(x)"), ("__add__", "x + 1"), ("__getattr__", "x.y"), ("__hash__", "hash(x)"),
    ("__iter__", "list(x)"), ("__bool__", "not x"), ("__eq__", "[x] == [0]"), ("__index__", "[0][x]"),
]:  # fmt: skip
    raises(f"class C:\n def {method}(x, *_): return {use}\nx = C()\n{use}", RecursionError)
for method, use in ("__call__", "x()"), ("__get__", "C.y"), ("__getattr__", "x.z"), ("__len__", "len(x)"):
    raises(f"class C: pass\nx = C.y = C(); C.__call__ = C.{method} = x\n{use}", RecursionError)
survives("def walk(n):\n if n: yield from walk(n - 1)\n yield n\ng = walk(100_000); next(g); g.close()", RecursionError)
survives("def walk(n):\n if n: yield from walk(n - 1)\n yield n\ng = walk(100_000); next(g); del g")
