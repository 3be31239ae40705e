"""Numbers a code object's classic instructions, with their constants, names and jumps, as Python 3.7 did."""

import bisect
import dis
import inspect
import types
from dataclasses import dataclass

from krait.classic._rewriting import Classic, Rewriter, handlers

COMPARISONS = "<", "<=", "==", "!=", ">", ">=", "in", "not in", "is", "is not", "exception match"
RELATIVE_JUMPS = "JUMP_FORWARD", "FOR_ITER"
USE_NAMES = {"LOAD_METHOD", *(dis.opname[opcode] for opcode in dis.hasname)}
USE_CELLS = "LOAD_CLOSURE", "LOAD_DEREF", "STORE_DEREF", "DELETE_DEREF", "LOAD_CLASSDEREF"


@dataclass
class Row:
    """One line of a listing."""

    real_offset: int
    line: int | None
    name: str
    arg: int | None = None
    remark: str = ""
    offset: int = 0
    starts_line: bool = False
    is_target: bool = False
    # The real offset that it jumps to.
    target: int | None = None


def identity(constant: object) -> object:
    """What tells constants apart, since 1, 1.0 and True are equal."""
    if isinstance(constant, tuple):
        return tuple(map(identity, constant))
    if isinstance(constant, types.CodeType):
        return id(constant)
    return type(constant), repr(constant) if isinstance(constant, float | complex) else constant


class Arguments:
    """Gives constants and names their numbers in order of first use."""

    def __init__(self, code: types.CodeType) -> None:
        self.constants: dict[object, int] = {}
        self.names: dict[str, int] = {}
        self.variables = {name: index for index, name in enumerate(code.co_varnames)}
        cells = sorted(set(code.co_cellvars) - {"__classdict__"}) + list(code.co_freevars)
        self.cells = {name: index for index, name in enumerate(cells)}
        if code.co_flags & inspect.CO_OPTIMIZED and code.co_name != "<genexpr>":
            has_docstring = code.co_flags & inspect.CO_HAS_DOCSTRING
            self.constants[identity(code.co_consts[0] if has_docstring else None)] = 0

    def number(self, classic: Classic) -> tuple[int | None, str]:
        name, value = classic.name, classic.value
        if classic.is_late:
            for item in value:
                self.number(Classic(name, item))
            return None, ""
        if name == "LOAD_CONST":
            return self.constants.setdefault(identity(value), len(self.constants)), repr(value)
        if name == "COMPARE_OP":
            return COMPARISONS.index(value), value
        if isinstance(value, str):
            table = self.names if name in USE_NAMES else self.cells if name in USE_CELLS else self.variables
            return table.setdefault(value, len(table)), value
        return value, classic.remark


class Listing:
    """A code object in the notation of Python 3.7."""

    def __init__(self, code: types.CodeType) -> None:
        rewriter, arguments = Rewriter(code), Arguments(code)
        rows: list[Row] = []
        late: list[tuple[Row, object]] = []
        for index, op in enumerate(rewriter.ops):
            for classic in rewriter.forms[index]:
                row = Row(op.offset, op.line_number, classic.name, *arguments.number(classic))
                if "JUMP" in row.name or row.name == "FOR_ITER":
                    row.target, row.arg = row.arg, 0
                rows.append(row)
                late += [(row, classic.value)] * classic.is_late
        if rows and rows[-1].name == "RAISE_VARARGS" and not handlers(code):
            # The return that cannot be reached was kept. No real instruction has an odd offset.
            end, last_line = rows[-1].real_offset + 1, rows[-1].line
            rows.append(Row(end, last_line, "LOAD_CONST", *arguments.number(Classic("LOAD_CONST", None))))
            rows.append(Row(end, last_line, "RETURN_VALUE"))
        for number, (row, defaults) in enumerate(late, len(arguments.constants)):
            row.arg, row.remark = number, repr(defaults)
        self.rows = self._lay_out(rows)
        self._real_offsets = [row.real_offset for row in self.rows]
        for target in [row.target for row in rows] + [entry.target for entry in handlers(code)]:
            if target is not None and (place := bisect.bisect_left(self._real_offsets, target)) < len(self.rows):
                self.rows[place].is_target = True
        line = 0
        for row in self.rows:
            # Lines used never to go back within a statement.
            if row.line is not None and (row.line > line or (row.is_target and row.line != line)):
                row.starts_line, line = True, row.line

    @staticmethod
    def _lay_out(rows: list[Row]) -> list[Row]:
        """Gives each row its offset and each jump its argument, until no argument needs a longer prefix."""
        while True:
            laid_out: list[Row] = []
            for row in rows:
                wide = row.arg or 0
                shifts = [shift for shift in (24, 16, 8) if wide >> shift]
                laid_out += [*(Row(row.real_offset, row.line, "EXTENDED_ARG", wide >> shift) for shift in shifts), row]
            for index, row in enumerate(laid_out):
                row.offset = 2 * index
            real_offsets, before = [row.real_offset for row in laid_out], [row.arg for row in rows]
            for row in rows:
                if row.target is not None:
                    row.arg = 2 * bisect.bisect_left(real_offsets, row.target)
                    if row.name in RELATIVE_JUMPS:
                        row.arg, row.remark = row.arg - row.offset - 2, f"to {row.arg}"
            if before == [row.arg for row in rows]:
                return laid_out

    def lasti(self, real_offset: int, delegating: bool = False) -> int:
        """The last classic instruction up to a real offset, or -1. A frame inside YIELD_FROM rests just before it."""
        return max(-1, 2 * (bisect.bisect_right(self._real_offsets, real_offset) - 1 - delegating))

    def real_offset(self, lasti: int) -> int:
        return self.rows[lasti // 2].real_offset if 0 <= lasti < 2 * len(self.rows) else 0

    def text(self, lasti: int = -1) -> str:
        """What dis.dis printed."""
        line_width = max(3, len(str(max((row.line or 0 for row in self.rows), default=0))))
        offset_width = max(4, len(str(2 * len(self.rows) - 2)))
        lines = []
        for row in self.rows:
            if row.starts_line and row.offset:
                lines.append("")
            fields = [
                f"{row.line if row.starts_line else '':>{line_width}}",
                "-->" if row.offset == lasti else "   ",
                ">>" if row.is_target else "  ",
                f"{row.offset:>{offset_width}}",
                f"{row.name:<20}",
                "" if row.arg is None else f"{row.arg:>5}",
                f"({row.remark})" if row.remark else "",
            ]
            lines.append(" ".join(fields).rstrip())
        return "\n".join(lines)
