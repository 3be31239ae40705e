"""Objects that contain, call or re-enter themselves, and code objects whose fields disagree."""

import collections  # noqa: F401
import functools  # noqa: F401
import gc  # noqa: F401
import itertools  # noqa: F401
import re  # noqa: F401
import sys  # noqa: F401
import threading  # noqa: F401
import types  # noqa: F401
import weakref  # noqa: F401

from _harness import raises, survives

for case in [
    "e = Exception(); e.args = (e,); str(e)",
    "p = functools.partial(len); p.__setstate__((p, (), None, None)); p()",
    "s = staticmethod(len); s.__init__(s); s()",
    "x, y = [], []; x.append(x); y.append(y); x == y",
    "class A: __bases__ = property(lambda self: (self, self))\nissubclass(A(), int)",
    "class A: __buffer__ = lambda self, flags: memoryview(self)\nbytes(A())",
    "sys.addaudithook(lambda *_: sys.audit('again')); sys.audit('first')",
]:
    raises(case, RecursionError)

for case in [
    "def f(): yield next(g)\ng = f(); next(g)",
    "a, b = itertools.tee(iter(lambda: next(b), 0)); next(a)",
    "b = bytearray(99); re.sub(b'.', lambda match: b.clear() or b'', b)",
    "class M(type): mro = lambda cls: [cls, int, object]\nclass A(metaclass=M): pass",
    "class A: __slots__ = 'a'\nclass B: __slots__ = (); a = A.a\nB().a = 1",
    "class A(int): __new__ = object.__new__\nA()",
    "class A(Exception): __new__ = lambda cls: 1\nraise A",
]:
    raises(case, ValueError, TypeError, RuntimeError, BufferError)

for change in "co_flags=0x2a3", "co_flags=15", "co_argcount=2**31 - 1", r"co_linetable=b'\xff\xff\xff'":
    survives(f"types.FunctionType((lambda a: a).__code__.replace({change}), {{}})(1)", SystemError, ValueError)

survives("class A: pass\na = A(); refs = [weakref.ref(a, lambda _: refs.clear()) for _ in range(9)]; del a")
survives("tuple([list(o) for o in gc.get_objects() if type(o) is tuple] and n for n in range(3))")
survives("o = collections.OrderedDict(a=1); dict.clear(o); list(o.items()); o.popitem()", KeyError, RuntimeError)
survives("a, b = itertools.tee(range(10**6)); collections.deque(a, 0); del a, b")
survives("""
def endless(_=None): sorted([0], key=endless)
seen = []
sys.setrecursionlimit(10**6)
threading.stack_size(1 << 16)
threading.excepthook = lambda report: seen.append(report.exc_type)
(thread := threading.Thread(target=endless)).start()
thread.join()
assert seen == [RecursionError]
""")
