"""What a snapshot's pickles call to make the objects that plain pickle cannot.

Snapshots refer to this module by name, so its names and signatures are part of the stored format.
"""

import builtins
import functools
import importlib
import itertools
import os
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

# Stands for the program when it has no file, as at the prompt.
PROCESS = os.urandom(8).hex()


class Absent:
    """This class itself stands for an unbound variable, and for the null before a call's arguments."""


def program() -> str:
    """What tells this process's __main__ from another program's."""
    main = vars(sys.modules["__main__"]) if "__main__" in sys.modules else {}
    path = main.get("__file__")
    if not isinstance(path, str) or path.startswith("<"):
        return PROCESS
    return getattr(main.get("__spec__"), "name", None) or os.path.basename(path)


def find(names: dict[str, Any], qualname: str) -> Any:
    """What a dotted name means in a namespace, or None."""
    first, *rest = qualname.split(".")
    return functools.reduce(lambda owner, name: getattr(owner, name, None), rest, names.get(first))


class Namespace:
    """The globals of some functions. What they already hold is never replaced."""

    def __init__(self, names: dict[str, Any]) -> None:
        self.names = names
        # The ids of the definitions that were found here, and so need no filling.
        self.found: set[int] = set()

    def existing(self, qualname: str | None, kind: type) -> Any:
        definition = None if qualname is None else find(self.names, qualname)
        if not isinstance(definition, kind):
            return None
        self.found.add(id(definition))
        return definition


def module_namespace(name: str) -> Namespace:
    return Namespace(vars(importlib.import_module(name)))


def carried_namespace(name: object, main_of: str | None) -> Namespace:
    """This process's __main__ if the same program saved it, and otherwise a new namespace."""
    if main_of == program():
        return module_namespace("__main__")
    return Namespace({"__name__": name, "__builtins__": builtins})


def names_of(namespace: Namespace) -> dict[str, Any]:
    return namespace.names


def add_globals(_: object, state: tuple[Namespace, dict[str, object], list[types.ModuleType]]) -> None:
    """The modules are those of packages among the values; loading them has imported them."""
    namespace, values, _modules = state
    for name, value in values.items():
        namespace.names.setdefault(name, value)


def function(
    namespace: Namespace, found_as: str | None, code: types.CodeType, cells: tuple[types.CellType, ...] | None
) -> Any:
    return namespace.existing(found_as, types.FunctionType) or types.FunctionType(code, namespace.names, closure=cells)


def fill_function(made: types.FunctionType, state: tuple[Any, dict[str, object]]) -> None:
    needs, attributes = state
    if id(made) not in needs[0].found:
        add_globals(made, needs)
        for name, value in attributes.items():
            setattr(made, name, value)


def sentinel(namespace: Namespace, name: str) -> object:
    """A global that is a bare object(), and so has nothing but its identity."""
    existing = namespace.names.get(name)
    return existing if type(existing) is object else object()


def cached(function: Callable[..., object], parameters: dict[str, Any]) -> object:
    return functools.lru_cache(**parameters)(function)


def cell() -> types.CellType:
    return types.CellType()


def fill_cell(made: types.CellType, state: tuple[object]) -> None:
    (made.cell_contents,) = state


def skeleton(
    namespace: Namespace, found_as: str | None, meta: type, name: str, bases: tuple[type, ...], body: dict[str, object]
) -> Any:
    """A class with no more than it needs to be made."""

    def define(names: dict[str, object]) -> None:
        for key, value in body.items():
            names[key] = value

    existing = namespace.existing(found_as, type)
    return types.new_class(name, bases, {"metaclass": meta}, define) if existing is None else existing


def fill_class(made: type, state: tuple[Namespace, dict[str, object]]) -> None:
    namespace, attributes = state
    if id(made) not in namespace.found:
        for name, value in attributes.items():
            type.__setattr__(made, name, value)


def member(enumeration: Any, name: str, base: Any, arguments: tuple[object, ...]) -> object:
    """An enumeration's member, which may be needed before its class has been filled."""
    members = enumeration._member_map_
    if name not in members:
        members[name] = base.__new__(enumeration, *arguments)
        members[name]._name_ = name
    return members[name]


def fill_member(made: object, attributes: dict[str, object]) -> None:
    vars(made).update(attributes | vars(made))


def descriptor(owner: type, name: str) -> object:
    return vars(owner).get(name)


def alias(name: str, is_generic: bool) -> object:
    """A type alias whose value comes later, since that may mention the alias."""
    names: dict[str, object] = {}
    exec(f"type {name}{'[*Ts]' * is_generic} = __value__", names)
    return names[name]


def fill_alias(made: Any, state: tuple[object]) -> None:
    (made.evaluate_value.__globals__["__value__"],) = state


def nothing() -> None:
    """Stands for what cannot outlast its process and is not needed, such as a traceback."""


def exception(cls: type[BaseException], arguments: tuple[object, ...]) -> BaseException:
    """Skips constructors written in Python, whose parameters are seldom the exception's args."""
    base: Any = next(base for base in cls.__mro__ if base.__module__ == "builtins")
    error: BaseException = base.__new__(cls, *arguments)
    base.__init__(error, *arguments)
    return error


def fill_exception(made: BaseException, attributes: dict[str, object]) -> None:
    for name, value in attributes.items():
        object.__setattr__(made, name, value)


def dict_iterator(source: dict[object, object], view: str, size: int, rest: list[object]) -> Iterator[object]:
    """An iterator that sees later changes to the values. A dict that holds its own iterator is not yet whole here."""
    if len(source) != size:
        return iter(rest)
    iterator: Iterator[object] = iter(getattr(dict, view)(source))
    done = size - len(rest)
    next(itertools.islice(iterator, done, done), None)
    return iterator


def awaiting(coroutine: types.CoroutineType[object, object, object]) -> object:
    return coroutine.__await__()
