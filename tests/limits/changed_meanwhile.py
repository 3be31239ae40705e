"""A container that is emptied, grown or refilled from inside __eq__, __hash__, __lt__ or __del__ stays sound."""

import bisect  # noqa: F401
import collections
import heapq  # noqa: F401
import json  # noqa: F401
import pickle  # noqa: F401
import random

from _harness import survives

SEQUENCE = """
x in a; a.index(x); a.count(x); a.remove(x); a == b; a < b; repr(a); min(a); sorted(a); a.clear(); a.extend(b)
a.__setitem__(0, x); a.__delitem__(1); a.__imul__(0); a.__init__(b); a.insert(x, 0); a[x]; set(a); pickle.dumps(a)
"""
LIST = """
a.sort(); a.sort(key=hash); a.__setitem__(slice(x, None), b); a.__delitem__(slice(None, None, 2)); a[:x]; a.pop(x)
a.__setitem__(slice(None, None, -1), b); heapq.heapify(a); heapq.heappush(a, x); heapq.heappop(a)
bisect.insort(a, x); json.dumps(a, default=hash); sum(a, x); tuple(map(hash, a))
"""
MAPPING = """
x in a; a[x]; a.get(x); a.pop(x); a.setdefault(x); a.__setitem__(x, x); a.__delitem__(x); a == b; a | b; repr(a)
a.update(b); b.update(a); a.copy(); a.clear(); a.popitem(); dict.fromkeys(a); a.keys() & b.keys(); set(a)
a.items() ^ b.items(); (x, x) in a.items(); x in a.values(); a.keys() <= b.keys(); pickle.dumps(a); {**a, **b}
"""
SET = """
x in a; a.add(x); a.discard(x); a == b; a <= b; a | b; a & b; a - b; a ^ b; a.update(b); a.__iand__(b); repr(a)
a.__isub__(b); a.__ixor__(b); a.isdisjoint(b); a.copy(); a.clear(); a.pop(); frozenset(a); dict.fromkeys(a)
"""

dice = random.Random(0)
victims = []


def meddle():
    if victims and dice.random() < 0.2:
        saved, victims[:] = victims[:], []
        victim = dice.choice(saved)
        try:
            if dice.random() < 0.6:
                victim.clear()
            if dice.random() < 0.6:
                more = range(dice.randrange(100))
                victim.extend(more) if hasattr(victim, "extend") else victim.update(dict.fromkeys(more))
        finally:
            victims[:] = saved
    return dice.randrange(3)


class Meddler:
    __hash__ = __index__ = lambda self: meddle()
    __eq__ = __lt__ = __gt__ = lambda self, other: meddle() == 0
    __add__ = lambda self, other: (meddle(), self)[1]
    __repr__ = lambda self: str(meddle())
    __reduce__ = lambda self: (int, (meddle(),))

    def __del__(self):
        meddle()


def hammer(kind, operations):
    def fresh():
        items = [Meddler() for _ in range(dice.randrange(2, 12))]
        return kind({item: Meddler() for item in items} if issubclass(kind, dict) else items)

    for operation in operations.strip().replace("\n", "; ").split("; "):
        run = eval(f"lambda a, b, x: {operation}")
        for _ in range(60):
            a, b = victims[:] = fresh(), fresh()
            try:
                run(a, b, Meddler())
            except RuntimeError, LookupError, ValueError, TypeError:
                pass
            victims.clear()
            if kind is not collections.OrderedDict:
                assert len(a) == sum(1 for _ in a) and len(b) == sum(1 for _ in b), operation


survives("hammer(list, SEQUENCE + LIST.lstrip())")
survives("hammer(collections.deque, SEQUENCE)")
survives("hammer(dict, MAPPING)")
survives("hammer(collections.OrderedDict, MAPPING + 'a.move_to_end(x); list(a.items())')")
survives("hammer(set, SET)")
