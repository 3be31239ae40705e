"""Rewrites the .out files beside this script. Run it with CPython 3.14."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from types import CodeType

HERE = Path(__file__).parent


def describe(code: CodeType) -> Iterator[str]:
    counts = f"flags={code.co_flags:x} stack={code.co_stacksize} consts={len(code.co_consts)}"
    yield f"{code.co_qualname} {counts} names={','.join(code.co_names)}"
    for table in code.co_code, code.co_linetable, code.co_exceptiontable:
        yield f"{code.co_qualname} [{table.hex()}]"
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from describe(constant)


def report(case: str) -> str:
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            compile(case.replace("⏎", "\n") + "\n", "<case>", "exec")
        except SyntaxError as error:
            place = f"{error.lineno}:{error.offset}-{error.end_lineno}:{error.end_offset}"
            return f"{type(error).__name__} {place} {error.msg}"
    return "".join(str(warning.message) for warning in caught)


module = compile((HERE / "syntax.txt").read_text(), "syntax.txt", "exec")
(HERE / "syntax.out").write_text("\n".join(describe(module)) + "\n")
(HERE / "mistakes.out").write_text("\n".join(map(report, (HERE / "mistakes.txt").read_text().splitlines())) + "\n")
