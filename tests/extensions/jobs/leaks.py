"""A million calls across the boundary leave no references and no memory behind."""

import gc
import sys
from pathlib import Path

import msgpack
import numpy as np
from pydantic_core import SchemaValidator, ValidationError, core_schema

validator = SchemaValidator(core_schema.dict_schema(core_schema.str_schema(), core_schema.float_schema()))
array, text = np.arange(8.0), "".join(["é", "tude"])


def ten_calls(turn):
    msgpack.unpackb(msgpack.packb([turn, turn / 7, text, {turn: (2**63,)}]), strict_map_key=False)
    validator.validate_python({text: turn})
    np.add(array[turn % 8], turn, dtype=float)
    bytes(memoryview(array[1:3]))
    np.str_(text)
    try:
        validator.validate_python(text)
    except ValidationError:
        pass
    assert not hasattr(array, text)


def measure(turns):
    for turn in range(turns):
        ten_calls(turn)
    gc.collect()
    counts = [sys.getrefcount(value) for value in (array, text, validator, np.ndarray)]
    return counts, len(gc.get_objects()), int(Path("/proc/self/statm").read_text().split()[1]) * 4096


# The first round lets the JIT finish, and fills the allocator's lists.
before, after = measure(50_000), measure(100_000)
assert before[0] == after[0] and after[1] - before[1] < 100, (before, after)
# The smallest object, lost once in each turn, would take 2.4 MB.
assert after[2] - before[2] < 1_500_000, (before, after)
