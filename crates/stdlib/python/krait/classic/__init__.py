"""The notation of Python 3.7 for dis.dis and f_lasti, which -X classic turns on.

It is a view: the bytecode that runs, co_code, tb_lasti and dis.get_instructions stay those of Python 3.14.
"""

import dis
import inspect
import sys
import types
import weakref
from typing import IO, Any

import _frames

from krait.classic._listing import Listing

__all__ = ["Listing", "install", "is_installed", "listing"]

# By id, since equal code objects may have different constants to show. The references remove the entries.
_listings: dict[int, tuple[Listing, object]] = {}


def listing(code: types.CodeType) -> Listing:
    key = id(code)
    if key not in _listings:
        _listings[key] = Listing(code), weakref.ref(code, lambda _: _listings.pop(key, None))
    return _listings[key][0]


def _disassemble(co: types.CodeType, lasti: int = -1, *, file: IO[str] | None = None, **_newer: object) -> None:
    """Print a code object's classic listing, with an arrow at a classic offset."""
    print(listing(co).text(lasti), file=file)


def _distb(tb: types.TracebackType | None = None, *, file: IO[str] | None = None, **_newer: object) -> None:
    """Print the classic listing of a traceback's code, or of the place where the last uncaught exception arose."""
    if tb is None:
        tb = getattr(getattr(sys, "last_exc", None), "__traceback__", None)
        if tb is None:
            raise RuntimeError("no last traceback to disassemble")
        while tb.tb_next:
            tb = tb.tb_next
    code = tb.tb_frame.f_code
    _disassemble(code, listing(code).lasti(tb.tb_lasti), file=file)


def is_installed() -> bool:
    return vars(dis)["disassemble"] is _disassemble


def install() -> None:
    """Switch this process to the classic notation, for good."""
    if is_installed():
        return
    vars(dis).update(disassemble=_disassemble, disco=_disassemble, distb=_distb)
    _frames.renumber_lasti(lambda code, offset, delegating: listing(code).lasti(offset, delegating))

    # inspect is the library's one reader of f_lasti, and looks up columns with it.
    position: Any = vars(inspect)["_get_code_position"]
    vars(inspect).update(
        _get_code_position=lambda code, lasti: position(code, listing(code).real_offset(lasti)),
        _get_code_position_from_tb=lambda tb: position(tb.tb_frame.f_code, tb.tb_lasti),
    )
