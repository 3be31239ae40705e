"""Any code has a consistent classic listing, and what reads offsets still works. Python 3.7 has no say in this one."""
import argparse
import asyncio.base_events
import dataclasses
import inspect
import io
import pdb
import sys
import traceback

from krait import classic


def codes(code):
    yield code
    for constant in code.co_consts:
        if inspect.iscode(constant):
            yield from codes(constant)


for module in argparse, asyncio.base_events, dataclasses:
    for code in codes(module.__loader__.get_code(module.__name__)):
        rows = classic.listing(code).rows
        assert [row.offset for row in rows] == list(range(0, 2 * len(rows), 2))
        assert not {row.name for row in rows} & {"RESUME", "CACHE", "PUSH_NULL", "BINARY_OP", "CALL", "TO_BOOL"}, code
        for row in rows:
            if row.target is not None:
                landing = int(row.remark.removeprefix("to ")) if row.remark else row.arg
                assert rows[landing // 2].is_target, (code, row)
print("listings are consistent")


def divide(a, b):
    return 1 + a / b


try:
    divide(1, 0)
except ZeroDivisionError as error:
    print(*traceback.format_exception(error)[-2].splitlines()[1:], sep="\n")
    print(inspect.getinnerframes(error.__traceback__)[-1].positions)
print(inspect.getframeinfo(sys._getframe()).positions)

said = io.StringIO()
commands = io.StringIO("next\np a\np $_frame.f_lasti\ncontinue\n")
pdb.Pdb(stdin=commands, stdout=said, nosigint=True, readrc=False).runcall(divide, 6, 3)
print([line for line in said.getvalue().splitlines() if ".py(" not in line])
