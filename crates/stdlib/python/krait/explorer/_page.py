"""Puts a recording, the source and both listings into one page that needs no other file.

All that comes from the script is inside one block of JSON, in which no `<` is left to end it.
"""

import dis
import inspect
import json
import os
import pkgutil
import re
import types
from importlib.util import decode_source
from typing import NamedTuple

from krait import classic

# In order, since they share one scope.
SCRIPTS = "recording.js", "sentences.js", "diagram.js", "page.js"
LONGEST_REMARK = 60


class Recording(NamedTuple):
    codes: list[types.CodeType]
    # These two are JSON already; recording.js describes them.
    pieces: str
    steps: str
    is_cut_off: bool
    output: list[tuple[str, bool]]


def asset(name: str) -> str:
    return (pkgutil.get_data(__package__, name) or b"").decode()


def remark(text: str) -> str:
    text = re.sub(r"^<code object (\S+) at .*", r"code \1", text)
    return text if len(text) <= LONGEST_REMARK else text[:LONGEST_REMARK] + "…"


def listings(code: types.CodeType) -> dict[str, object]:
    """Each row is the real offset, the offset shown, the line, the name, the argument, and what that means."""
    modern = []
    for op in dis.get_instructions(code):
        meaning = op.argrepr if op.jump_target is None else f"to {op.jump_target}"
        modern.append((op.offset, op.offset, op.line_number, op.opname, op.arg, remark(meaning)))
    rows = classic.listing(code).rows
    older = [(row.real_offset, row.offset, row.line, row.name, row.arg, remark(row.remark)) for row in rows]
    is_function = bool(code.co_flags & inspect.CO_OPTIMIZED)
    return {"name": code.co_name, "isFunction": is_function, "modern": modern, "classic": older}


def ending(error: BaseException | None) -> str | None:
    """The exception that ended the script, told without calling any of its methods."""
    if error is None:
        return None
    arguments = vars(BaseException)["args"].__get__(error)
    plain = [str(part)[:300] for part in arguments if type(part) is str or (type(part) is int and abs(part) < 1 << 64)]
    is_builtin = type(error).__module__ == "builtins"
    place = f" (line {error.lineno})" if is_builtin and isinstance(error, SyntaxError) else ""
    return type(error).__name__ + (f": {', '.join(plain)}" if plain else "") + place


def assemble(script: str, source: bytes, recording: Recording, error: BaseException | None) -> str:
    try:
        text = decode_source(source)
    except SyntaxError, UnicodeError:
        text = source.decode(errors="replace")
    facts = {
        "name": os.path.basename(script),
        "source": text.removesuffix("\n").split("\n"),
        "codes": [listings(code) for code in recording.codes],
        "output": recording.output,
        "error": ending(error),
        "isCutOff": recording.is_cut_off,
        "classic": classic.is_installed(),
    }
    data = json.dumps(facts, separators=(",", ":"))[:-1] + f',"pieces":{recording.pieces},"steps":{recording.steps}}}'
    parts = {
        "style": asset("page.css"),
        "data": data.replace("<", "\\u003c"),
        "script": "\n".join(map(asset, SCRIPTS)),
    }
    return re.sub(r"/\* (style|data|script) \*/", lambda marker: parts[marker[1]], asset("page.html"))
