"""Reduces functions, classes and their globals.

What another process can import is saved by name. The rest, from __main__ or from inside a function, is saved by
value, with just the globals that its code reads.
"""

import dis
import enum
import sys
import types
import typing
from collections.abc import Iterator
from typing import Any

import _frames

from krait.snapshot import _rebuild

type Reduction = tuple[Any, ...]

READS_GLOBAL = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS", "DELETE_GLOBAL"}
FUNCTION_ATTRIBUTES = "name qualname module doc defaults kwdefaults type_params dict".split()
# What a class must have from the start, and what it makes for itself.
CLASS_BODY = "__module__", "__slots__", "__orig_bases__"
CLASS_MACHINERY = "__dict__", "__weakref__", "_abc_impl", "__slots__", "__slotnames__"


class Call:
    """Pickles as a reduction, and so loads as its result."""

    def __init__(self, *reduction: object) -> None:
        self.reduction = reduction

    def __reduce__(self) -> Reduction:
        return self.reduction


def module_of(names: dict[str, Any]) -> str | None:
    """The name of the loaded module that has these globals."""
    name = names.get("__name__")
    return name if isinstance(name, str) and getattr(sys.modules.get(name), "__dict__", None) is names else None


def is_main(names: dict[str, Any]) -> bool:
    return names is getattr(sys.modules.get("__main__"), "__dict__", None)


def home_of(definition: object) -> dict[str, Any] | None:
    """The globals in which a function or a class is found under its own name."""
    names = getattr(sys.modules.get(getattr(definition, "__module__", None) or ""), "__dict__", {})
    return names if _rebuild.find(names, getattr(definition, "__qualname__", "")) is definition else None


def is_importable(definition: object) -> bool:
    home = home_of(definition)
    return home is not None and not is_main(home)


def codes_in(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from codes_in(constant)


def submodules(module: types.ModuleType, attributes: set[str]) -> Iterator[types.ModuleType]:
    """The imported parts of a package that code with these attribute names may reach."""
    for name in sorted(attributes):
        if part := sys.modules.get(f"{module.__name__}.{name}"):
            yield part
            yield from submodules(part, attributes)


class Definitions:
    """The namespaces and code of one snapshot, each of which is written once."""

    def __init__(self) -> None:
        # The values hold what the keys are the ids of.
        self.namespaces: dict[int, tuple[dict[str, Any], Call]] = {}
        self.origins: dict[tuple[int, int], tuple[types.CodeType, Call]] = {}
        self.names_used: dict[int, tuple[types.CodeType, list[str], set[str]]] = {}
        # The function, the name and the value of each global that is carried along.
        self.globals: list[tuple[str, str, object]] = []

    def carries(self, names: dict[str, Any]) -> bool:
        return is_main(names) or module_of(names) is None

    def describe(self, names: dict[str, Any]) -> Call:
        if not self.carries(names):
            return Call(_rebuild.module_namespace, (module_of(names),))
        return Call(_rebuild.carried_namespace, (names.get("__name__"), _rebuild.program() if is_main(names) else None))

    def namespace(self, names: dict[str, Any]) -> Call:
        if id(names) not in self.namespaces:
            self.namespaces[id(names)] = names, self.describe(names)
        return self.namespaces[id(names)][1]

    def needs(self, code: types.CodeType, names: dict[str, Any]) -> tuple[Call, dict[str, object], list[object]]:
        """The state for _rebuild.add_globals."""
        if not self.carries(names):
            return self.namespace(names), {}, []
        if id(code) not in self.names_used:
            codes = list(codes_in(code))
            read = {op.argval for inner in codes for op in dis.get_instructions(inner) if op.opname in READS_GLOBAL}
            self.names_used[id(code)] = code, sorted(read), {name for inner in codes for name in inner.co_names}
        _, variables, attributes = self.names_used[id(code)]
        values = {name: names[name] for name in variables if name in names}
        self.globals += [(code.co_qualname, name, value) for name, value in values.items()]
        packages = [value for value in values.values() if isinstance(value, types.ModuleType)]
        return self.namespace(names), values, [part for root in packages for part in submodules(root, attributes)]

    def origin(self, code: types.CodeType, names: dict[str, Any]) -> Call:
        """The function that all restored generators of this code belong to."""
        key = id(code), id(names)
        if key not in self.origins:
            arguments = code, Call(_rebuild.names_of, (self.namespace(names),))
            call = Call(_frames.origin, arguments, self.needs(code, names), None, None, _rebuild.add_globals)
            self.origins[key] = code, call
        return self.origins[key][1]

    def function(self, function: types.FunctionType) -> Reduction:
        names, code = function.__globals__, function.__code__
        found_as = function.__qualname__ if home_of(function) is names else None
        attributes = {f"__{name}__": getattr(function, f"__{name}__") for name in FUNCTION_ATTRIBUTES}
        if function.__annotate__ is None:
            attributes["__annotations__"] = function.__annotations__
        else:
            attributes["__annotate__"] = function.__annotate__
        arguments = self.namespace(names), found_as, code, function.__closure__
        return _rebuild.function, arguments, (self.needs(code, names), attributes), None, None, _rebuild.fill_function

    def sentinel(self, value: object) -> Reduction | None:
        names = getattr(sys.modules.get("__main__"), "__dict__", {})
        name = next((name for name, other in names.items() if other is value), None)
        return None if name is None else (_rebuild.sentinel, (self.namespace(names), name))

    def class_(self, cls: type) -> Reduction:
        home, own = home_of(cls), vars(cls)
        namespace = self.namespace({} if home is None else home)
        body = {name: own[name] for name in CLASS_BODY if name in own} | {"__qualname__": cls.__qualname__}
        attributes = {
            name: value
            for name, value in own.items()
            if name not in CLASS_MACHINERY and getattr(value, "__objclass__", None) is not cls
        }
        if isinstance(cls, enum.EnumType):
            attributes |= {name: value for name, value in own.items() if isinstance(value, cls)}
        # A TypedDict adds dict to its bases itself.
        bases = tuple(base for base in cls.__bases__ if base is not dict or not typing.is_typeddict(cls))
        found_as = None if home is None else cls.__qualname__
        arguments = namespace, found_as, type(cls), cls.__name__, bases, body
        return _rebuild.skeleton, arguments, (namespace, attributes), None, None, _rebuild.fill_class
