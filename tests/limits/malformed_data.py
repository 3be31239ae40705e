"""Damaged marshal data, pickles and bytecode give a value or an exception."""

import io
import marshal  # noqa: F401
import opcode
import pickle
import random
import types
import warnings

from _harness import raises, survives

warnings.simplefilter("ignore")


def sample(items, scale=2):
    total = 0
    for index, item in enumerate(items):
        try:
            total += [item * scale for _ in "ab"][index]
        except IndexError as error:
            total -= len(f"{error!r:>5}")
    return {"total": (total, lambda: scale)}


def damaged(data, dice):
    data = bytearray(data)
    for _ in range(dice.randint(1, 3)):
        data[dice.randrange(len(data))] = dice.choice([0, 1, 127, 255, dice.randrange(256), dice.choice(data)])
    return bytes(data)


def load_damaged(load, data):
    dice = random.Random(0)
    for attempt in [data[:end] for end in range(len(data))] + [damaged(data, dice) for _ in range(3000)]:
        try:
            repr(load(attempt))
        except Exception:
            pass


class NoGlobals(pickle.Unpickler):
    def find_class(self, module, name):
        raise pickle.UnpicklingError(name)


def unpickle(data):
    return NoGlobals(io.BytesIO(data)).load()


VALUE = [1, -(2**70), 1.5, "é€", b"x", (None, True), {1: {2}}, frozenset("a")]
survives("load_damaged(marshal.loads, marshal.dumps([VALUE, VALUE, 1j, sample.__code__]))")
for protocol in 0, 2, 5:
    survives(f"load_damaged(unpickle, pickle.dumps(VALUE, {protocol}))")
for tag in "([<>sula":
    raises(rf"marshal.loads(b'{tag}\xff\xff\xff\x7f')", EOFError, ValueError)


def run(*instructions, **changes):
    code = b"".join(
        bytes([opcode.opmap[name], argument]) + bytes(2 * opcode._inline_cache_entries.get(name, 0))
        for name, argument in [("RESUME", 0), *instructions]
    )
    return types.FunctionType((lambda: None).__code__.replace(co_code=code, **changes), {})()


ONE, END = ("LOAD_SMALL_INT", 1), ("RETURN_VALUE", 0)
REFUSALS = SystemError, ValueError, TypeError
survives("run(ONE, END)")
survives("repr(run(('PUSH_NULL', 0), END))", *REFUSALS)
for instructions in [
    "",
    "END",
    "ONE, ('JUMP_FORWARD', 200), END",
    "ONE, ('JUMP_BACKWARD', 3)",
    "('LOAD_CONST', 99), END",
    "('LOAD_FAST', 99), END",
    "('LOAD_GLOBAL', 99), END",
    "('LOAD_DEREF', 0), END",
    "ONE, ('COPY', 9), END",
    "ONE, ('MAKE_FUNCTION', 0), END",
    "ONE, ('YIELD_VALUE', 0), END",
    "ONE, ONE, ('LIST_APPEND', 1), END",
    "ONE, ONE, ('BINARY_OP', 200), END",
    "ONE, ('RERAISE', 0)",
    "ONE, END, co_exceptiontable=b'\\x80\\x05\\x3f\\x00'",
]:
    raises(f"run({instructions})", *REFUSALS)
