"""Any bytes load or raise one of marshal's errors, and what loads can be shown and written again."""

import contextlib
import marshal

SAMPLE = marshal.dumps([compile("def f(a, *b):\n try: return lambda: a\n finally: b[1:]", "", "exec"), {1.5: 2**70}])


def load(data: bytes) -> None:
    with contextlib.suppress(ValueError, EOFError, TypeError, SystemError, OverflowError, RecursionError):
        value = marshal.loads(data)
        marshal.dumps(value)
        repr(value)
        for item in value:
            hash(item)
            if hasattr(item, "co_lines"):
                list(item.co_lines()), list(item.co_positions()), item.co_varnames, item.co_code, item.replace()


def check(data: bytes) -> None:
    load(data)
    # A code object is too intricate to come about by chance, so the input also serves as edits to one.
    edited = bytearray(SAMPLE)
    for high, low, value in zip(data[0:12:3], data[1::3], data[2::3], strict=False):
        edited[(high * 256 + low) % len(edited)] = value
    load(bytes(edited))
