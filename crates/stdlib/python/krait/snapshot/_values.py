"""Reduces the values that frames and definitions commonly hold, and that plain pickle refuses or saves in part."""

import abc
import enum
import functools
import gc
import importlib
import marshal
import sys
import types
import typing
from collections.abc import Callable
from typing import Any

import _frames

from krait.snapshot import _rebuild
from krait.snapshot._definitions import Reduction, is_importable

STREAMS = "stdout", "stderr", "stdin"
DICT_VIEWS = {"dict_keyiterator": "keys", "dict_valueiterator": "values", "dict_itemiterator": "items"}


def by_identity(value: object, module: types.ModuleType, names: typing.Iterable[str]) -> Reduction | None:
    return next(((getattr, (module, name)) for name in names if getattr(module, name, None) is value), None)


def class_by_alias(cls: type) -> Reduction | None:
    """Some classes, such as that of generators, can be imported only under another name."""
    home = sys.modules.get("types" if cls.__module__ == "builtins" else cls.__module__)
    is_local = cls.__module__ == "__main__" or "<locals>" in cls.__qualname__
    return None if home is None or is_local else by_identity(cls, home, list(vars(home)))


def module(value: types.ModuleType) -> Reduction | None:
    return (importlib.import_module, (value.__name__,)) if sys.modules.get(value.__name__) is value else None


def cell(value: types.CellType) -> Reduction:
    try:
        return _rebuild.cell, (), (value.cell_contents,), None, None, _rebuild.fill_cell
    except ValueError:
        return _rebuild.cell, ()


def dict_iterator(iterator: Any) -> Reduction | None:
    sources = [source for source in gc.get_referents(iterator) if isinstance(source, dict)]
    _, (rest,) = iterator.__reduce__()
    view = DICT_VIEWS[type(iterator).__name__]
    return (_rebuild.dict_iterator, (sources[0], view, dict.__len__(sources[0]), rest)) if sources else None


def dict_view(view: object) -> Reduction:
    return getattr(dict, type(view).__name__.removeprefix("dict_")), (gc.get_referents(view)[0],)


def cached(wrapper: Any) -> Reduction | None:
    return None if is_importable(wrapper) else (_rebuild.cached, (wrapper.__wrapped__, wrapper.cache_parameters()))


def typing_name(value: Any) -> Reduction | None:
    """A type variable, a NewType or an alias, which pickle would look up in __main__. Annotations need these."""
    name = value.__name__
    if value.__module__ != "__main__" and getattr(sys.modules.get(value.__module__), name, None) is value:
        return None
    if isinstance(value, typing.TypeAliasType):
        return _rebuild.alias, (name, bool(value.__type_params__)), (value.__value__,), None, None, _rebuild.fill_alias
    return type(value), (name, *([value.__supertype__] if isinstance(value, typing.NewType) else []))


def exception(error: BaseException) -> Reduction | None:
    """Keeps the cause and the context, unless the class has its own way to be pickled."""
    if any(isinstance(getattr(type(error), hook), types.FunctionType) for hook in ("__reduce__", "__reduce_ex__")):
        return None
    _, arguments, *state = typing.cast(Reduction, error.__reduce__())
    if isinstance(error, BaseExceptionGroup):
        arguments = error.message, error.exceptions
    attributes = dict(*filter(None, state))
    # Setting the cause also sets the flag, so that comes last.
    attributes |= {name: getattr(error, name) for name in ("__context__", "__cause__", "__suppress_context__")}
    return _rebuild.exception, (type(error), arguments), attributes, None, None, _rebuild.fill_exception


def member(value: Any) -> Reduction | None:
    cls = type(value)
    if is_importable(cls) or cls._member_map_.get(value._name_) is not value:
        return None
    base = next(base for base in cls.__mro__ if base.__module__ == "builtins")
    arguments = base.__getnewargs__(value) if hasattr(base, "__getnewargs__") else ()
    return _rebuild.member, (cls, value._name_, base, arguments), dict(vars(value)), None, None, _rebuild.fill_member


async def _sample() -> None:
    pass


_coroutine = _sample()
_coroutine.close()

BY_CLASS: dict[type, Callable[[Any], Reduction | None]] = {
    types.CodeType: lambda code: (marshal.loads, (marshal.dumps(code),)),
    types.CellType: cell,
    types.MethodType: lambda method: (types.MethodType, (method.__func__, method.__self__)),
    types.MappingProxyType: lambda proxy: (types.MappingProxyType, (dict(proxy),)),
    types.GetSetDescriptorType: lambda getset: (_rebuild.descriptor, (getset.__objclass__, getset.__name__)),
    types.TracebackType: lambda _: (_rebuild.nothing, ()),
    type(vars(abc.ABC)["_abc_impl"]): lambda _: (_rebuild.nothing, ()),
    property: lambda value: (property, (value.fget, value.fset, value.fdel, value.__doc__)),
    classmethod: lambda value: (classmethod, (value.__func__,)),
    staticmethod: lambda value: (staticmethod, (value.__func__,)),
    **dict.fromkeys([typing.TypeVar, typing.TypeVarTuple, typing.ParamSpec], typing_name),
    **dict.fromkeys([typing.NewType, typing.TypeAliasType], typing_name),
    type(functools.cache(len)): cached,
    type(_coroutine.__await__()): lambda wrapper: (_rebuild.awaiting, tuple(gc.get_referents(wrapper))),
}
_views: list[typing.Iterable[object]] = [{}.keys(), {}.values(), {}.items()]
for _view in _views:
    BY_CLASS |= {type(_view): dict_view, type(iter(_view)): dict_iterator}


def reduce(value: object) -> Reduction | None:
    cls = type(value)
    if cls in BY_CLASS:
        return BY_CLASS[cls](value)
    if isinstance(value, BaseException):
        return exception(value)
    if isinstance(value, enum.Enum):
        return member(value)
    if isinstance(value, types.ModuleType):
        return module(value)
    match cls.__module__:
        case "itertools" if (state := _frames.iterator_state(value)) is not None:
            return _frames.iterator, (cls, state)
        case "builtins" if parts := _frames.step_parts(value):
            return _frames.step, parts
        case "_io":
            return by_identity(value, sys, STREAMS)
        case "dataclasses" if cls.__name__ not in ("Field", "_DataclassParams"):
            # A dataclass's fields are marked with objects that are told apart by identity.
            return by_identity(value, sys.modules["dataclasses"], vars(sys.modules["dataclasses"]))
    return None
