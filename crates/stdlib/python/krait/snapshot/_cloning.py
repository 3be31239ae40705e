"""Copies within one process, where code, classes and globals can be shared instead of rebuilt."""

import pickle
import types
from typing import Any

from krait.snapshot import _envelope, _rebuild
from krait.snapshot._definitions import Call, Definitions, home_of
from krait.snapshot._pickling import Pickler, Sink, Unpickler


class SharedDefinitions(Definitions):
    """Leaves all globals where they are."""

    def carries(self, names: dict[str, Any]) -> bool:
        return False

    def describe(self, names: dict[str, Any]) -> Call:
        return Shared(_rebuild.Namespace(names))


class Shared(Call):
    """Stands for an object that a clone shares with its original."""


class ClonePickler(Pickler):
    """Writes the place in a list instead of what has no state to copy: code, classes, and functions with no closure."""

    def __init__(self, file: Sink) -> None:
        super().__init__(file)
        self.shared: list[object] = []

    def _new_definitions(self) -> Definitions:
        return SharedDefinitions()

    def reducer_override(self, obj: Any) -> Any:
        cls = type(obj)
        if cls is Shared:
            (obj,) = obj.reduction
        elif obj is shared_object or not is_shared(obj):
            return super().reducer_override(obj)
        self.shared.append(obj)
        return shared_object, (len(self.shared) - 1,)


def is_shared(obj: Any) -> bool:
    cls = type(obj)
    if cls is types.FunctionType:
        return obj.__closure__ is None or "<locals>" not in obj.__code__.co_qualname or is_defined_globally(obj)
    return cls in (object, types.CodeType) or issubclass(cls, (type, types.ModuleType)) or is_defined_globally(obj)


def is_defined_globally(obj: Any) -> bool:
    """Whether this is a global function, perhaps inside a decorator's wrapper."""
    return callable(obj) and home_of(obj) is not None


def shared_object(place: int) -> object:
    raise pickle.UnpicklingError("a clone's pickles mean nothing outside clone()")


class CloneUnpickler(Unpickler):
    def __init__(self, file: _envelope.Source, shared: list[object]) -> None:
        super().__init__(file)
        self._shared = shared

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return self._shared.__getitem__ if found is shared_object else found
