"""The pickler and the unpickler.

A generator is first written as a blank, and its state follows in a later pickle that shares the memo. So cycles and
long chains of generators need no recursion, and a list is whole before an iterator over it is restored.
"""

import io
import pickle
import types
from collections.abc import Iterator
from typing import Any, Protocol

import _frames

from krait.snapshot import _envelope, _rebuild, _values
from krait.snapshot._definitions import Call, Definitions, Reduction, is_importable

PROTOCOL = 5
HEAP_TYPE = 1 << 9
CODE_ATTRIBUTES = {types.GeneratorType: "gi_code", types.CoroutineType: "cr_code", types.AsyncGeneratorType: "ag_code"}

# A generator, its function, its names if they are not its code's, and its state unless it has finished.
type Entry = tuple[Any, Call, tuple[str, str] | None, _frames.State | None]


class Sink(Protocol):
    def write(self, data: bytes, /) -> object: ...


def code_of(generator: object) -> types.CodeType:
    code: types.CodeType = getattr(generator, CODE_ATTRIBUTES[type(generator)])
    return code


def holdings(entries: list[Entry]) -> Iterator[tuple[str, str, object]]:
    """Each value that these generators hold, after the function and the place that hold it."""
    for generator, _, _, state in entries:
        if state is not None:
            code, (_, variables, stack, handled, _) = code_of(generator), state
            names = *dict.fromkeys(code.co_varnames + code.co_cellvars), *code.co_freevars
            for name, value in zip(names, variables, strict=False):
                yield code.co_qualname, f"its variable {name!r}", value
            for value in stack:
                yield code.co_qualname, "a value on its stack, from a for, a with or an unfinished expression,", value
            yield code.co_qualname, "the exception that it is handling", handled


class Pickler(pickle.Pickler):
    """Writes snapshots to a binary file.

    Extend it as you would pickle.Pickler, with persistent_id, dispatch_table or reducer_override. The last should
    end in `return super().reducer_override(obj)`.
    """

    def __init__(self, file: Sink) -> None:
        self._file = file
        self._pickles = io.BytesIO()
        self._definitions = self._new_definitions()
        self._waiting: list[Entry] = []
        super().__init__(self._pickles, PROTOCOL)

    def _new_definitions(self) -> Definitions:
        return Definitions()

    def dump(self, obj: object) -> None:
        """Write one whole snapshot, or nothing."""
        entries: list[Entry] = []
        try:
            super().dump(obj)
            while True:
                entries, self._waiting = self._waiting, []
                super().dump(entries)
                if not entries:
                    break
            pickles = self._pickles.getvalue()
        except MemoryError:
            raise
        except Exception as error:
            raise self._explain(error, entries) from error
        finally:
            self._start_afresh()
        self._file.write(_envelope.header(pickles))
        self._file.write(pickles)

    def _start_afresh(self) -> None:
        self.clear_memo()
        self._pickles.seek(0)
        self._pickles.truncate()
        self._definitions, self._waiting = self._new_definitions(), []

    def _explain(self, error: Exception, entries: list[Entry]) -> pickle.PicklingError:
        """Finds the variable at fault by saving each on its own. The global that was met last is the innermost."""
        carried = [(owner, f"its global {name!r}", value) for owner, name, value in self._definitions.globals]
        self._start_afresh()
        for owner, place, value in *reversed(carried), *holdings(entries):
            try:
                super().dump(value)
            except Exception as cause:
                return pickle.PicklingError(f"cannot save {owner}: {place} cannot be pickled ({cause})")
        return pickle.PicklingError(str(error))

    def _generator(self, generator: Any) -> Reduction:
        code = code_of(generator)
        try:
            names, state = _frames.generator_state(generator, _rebuild.Absent) or (vars(_rebuild), None)
        except ValueError:
            raise pickle.PicklingError(f"cannot save {code.co_qualname}: it is running") from None
        origin = self._definitions.origin(code, names)
        titles = generator.__name__, generator.__qualname__
        self._waiting.append((generator, origin, None if titles == (code.co_name, code.co_qualname) else titles, state))
        return _frames.blank, (origin,)

    def reducer_override(self, obj: Any) -> Any:
        """Return the reduction of an object that plain pickle cannot save, and NotImplemented for any other."""
        cls = type(obj)
        if cls in CODE_ATTRIBUTES:
            return self._generator(obj)
        if cls is types.FunctionType:
            return NotImplemented if is_importable(obj) else self._definitions.function(obj)
        if issubclass(cls, type):
            if is_importable(obj):
                return NotImplemented
            by_name = _values.class_by_alias(obj)
            return by_name or (self._definitions.class_(obj) if obj.__flags__ & HEAP_TYPE else NotImplemented)
        if cls is object:
            return self._definitions.sentinel(obj) or NotImplemented
        if cls in getattr(self, "dispatch_table", ()):
            return NotImplemented
        return _values.reduce(obj) or NotImplemented


class Unpickler(pickle.Unpickler):
    """Reads snapshots from a binary file. Extend it with persistent_load or find_class."""

    def __init__(self, file: _envelope.Source) -> None:
        self._file = file

    def load(self) -> Any:
        """Read the next snapshot, and return its object."""
        super().__init__(io.BytesIO(_envelope.read(self._file)))
        try:
            obj, entries = super().load(), []
            while more := super().load():
                entries += more
            # Until now every generator is a blank, so a failure has run none of their finally clauses.
            for generator, function, titles, state in entries:
                if titles is not None:
                    generator.__name__, generator.__qualname__ = titles
                if state is not None:
                    _frames.fill(generator, function, state, _rebuild.Absent)
        except Exception as error:
            raise pickle.UnpicklingError(f"cannot restore the snapshot: {type(error).__name__}: {error}") from error
        finally:
            # The memo would keep every object alive.
            super().__init__(io.BytesIO())
        return obj
