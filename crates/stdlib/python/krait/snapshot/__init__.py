"""Saves object graphs that hold suspended generators and coroutines, to go on later or in another process.

As with pickle, loading a snapshot runs code. Load only what you trust.
"""

import io
import os
from pickle import PicklingError, UnpicklingError
from typing import Any

from krait import _files
from krait.snapshot._cloning import ClonePickler, CloneUnpickler
from krait.snapshot._envelope import VERSION
from krait.snapshot._pickling import Pickler, Unpickler

__all__ = [
    "VERSION",
    "Pickler",
    "PicklingError",
    "Unpickler",
    "UnpicklingError",
    "clone",
    "dump",
    "dumps",
    "load",
    "loads",
]


def dumps(obj: object) -> bytes:
    """Return a snapshot of obj. The generators in it are left as they are."""
    file = io.BytesIO()
    Pickler(file).dump(obj)
    return file.getvalue()


def loads(data: bytes | bytearray | memoryview) -> Any:
    """Return the object that a snapshot holds."""
    return Unpickler(io.BytesIO(data)).load()


def dump(obj: object, path: str | os.PathLike[str]) -> None:
    """Write a snapshot of obj to a file. If anything goes wrong, the file keeps its old contents."""
    _files.replace(os.fspath(path), dumps(obj))


def load(path: str | os.PathLike[str]) -> Any:
    """Return the object that a file's snapshot holds."""
    with open(os.fspath(path), "rb") as file:
        return Unpickler(file).load()


def clone[T](obj: T) -> T:
    """Return a deep copy of obj, whose generators go on independently. Classes and globals are shared."""
    file = io.BytesIO()
    pickler = ClonePickler(file)
    pickler.dump(obj)
    file.seek(0)
    copy: T = CloneUnpickler(file, pickler.shared).load()
    return copy
