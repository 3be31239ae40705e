"""Edited bytecode is refused, or runs without harm.

The input's first byte chooses a function, and each further three bytes change one byte of its
instructions or of its exception table.
"""

import contextlib
import signal
import sys
import types
import warnings

SOURCE = """
def loops(a, b):
    for k, v in enumerate(b):
        while a > 0 and v is not None: a -= 1
    return [k * 2 for k in b if k], {k: a for k in b}, {*b}, b[1:a], f'{a!r:>3}'
def calls(a, b):
    def inner(c, d=a, *, e=1): return a + c
    class C(list):
        def size(self): return super().__len__()
    return inner(1, e=2), inner(*b[:1], **{}), C(b).size(), b.count(a)
def handlers(a, b):
    try:
        with memoryview(b'') as view: b[a].x = view
    except (KeyError, IndexError) as error: del a
    finally: b[0] = 1
    try: raise ValueError
    except* ValueError: pass
def patterns(a, b):
    match b:
        case {1: x, **rest} | [9, x, *rest]: return x
        case list([int(x), *_]): x, *b = b
def generator(a, b):
    try: a = yield a
    finally: yield from b
async def coroutine(a, b):
    async def source(): yield a
    async for a in source(): await anext(source())
"""

NAMES = {value.__name__: value for value in (enumerate, list, int, super, memoryview, anext, ValueError, KeyError)}
GLOBALS = {"__name__": "edited", "__builtins__": NAMES | {"__build_class__": __build_class__, "IndexError": IndexError}}
CODES = [code for code in compile(SOURCE, "", "exec").co_consts if isinstance(code, types.CodeType)]


def interrupt(_signal: int, frame: types.FrameType | None) -> None:
    if frame and frame.f_globals is GLOBALS:
        raise TimeoutError


def check(data: bytes) -> None:
    code = CODES[int.from_bytes(data[:1]) % len(CODES)]
    edited, length = bytearray(code.co_code + code.co_exceptiontable), len(code.co_code)
    for high, low, value in zip(data[1:19:3], data[2::3], data[3::3], strict=False):
        edited[(high * 256 + low) % len(edited)] = value
    with contextlib.suppress(Exception):
        code = code.replace(co_code=bytes(edited[:length]), co_exceptiontable=bytes(edited[length:]))
        result = types.FunctionType(code, GLOBALS)(3, [1, 2, 0])
        repr(result)
        for _ in range(5):
            repr(result.send(None))


warnings.simplefilter("ignore")
sys.unraisablehook = lambda _: None
signal.signal(signal.SIGVTALRM, interrupt)
signal.setitimer(signal.ITIMER_VIRTUAL, 0.01, 0.01)
