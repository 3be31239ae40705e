"""What larger programs use: types, data classes, logging, paths, and modules compiled from source."""

import abc
import contextlib
import copy
import dataclasses
import datetime
import enum
import importlib.util
import io
import json
import logging
import marshal
import pathlib
import tempfile
import threading
import typing
import warnings
import weakref

T = typing.TypeVar("T")


class Colour(enum.Enum):
    RED = 1


@typing.runtime_checkable
class Sized(typing.Protocol):
    def __len__(self) -> int: ...


@dataclasses.dataclass
class Record(typing.Generic[T], abc.ABC):
    name: str | None
    tags: list[int] = dataclasses.field(default_factory=list)


record = copy.deepcopy(Record[int]("x", [1]))
logging.basicConfig(stream=io.StringIO())
with threading.RLock(), contextlib.suppress(OSError), warnings.catch_warnings():
    logging.warning("%s %s %s %s", record, Colour(1), isinstance([], Sized), weakref.ref(record)())
print(json.loads(json.dumps({"a": [1, 2.5, None, "é"], "b": str(datetime.datetime.now())})))
with tempfile.TemporaryDirectory() as folder:
    path = pathlib.Path(folder, "module.py")
    path.write_text(typing.__loader__.get_source("typing").partition("\nclass _Final")[0])
    print([found.stat().st_size > 0 for found in path.parent.glob("*.py")])
    spec = importlib.util.spec_from_file_location("module", path)
    spec.loader.exec_module(importlib.util.module_from_spec(spec))
marshal.loads(marshal.dumps(compile(enum.__loader__.get_source("enum"), "", "exec")))
