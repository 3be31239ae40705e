"""Extensions that reach into CPython's structures, made with mypyc, pybind11 and Cython, and by hand."""

import asyncio
import contextvars
import sys
import weakref

import black
import contourpy
import msgspec
import numpy as np
import sqlalchemy
import uvloop

# mypyc makes its classes step by step, and resizes lists by itself.
assert black.COMPILED and black.format_str("x  =  [1,\n2 ]", mode=black.Mode()) == "x = [1, 2]\n"

# pybind11 passes an object to the API while it destroys it.
[line] = contourpy.contour_generator(z=[[0, 0], [2, 2]]).lines(1)
assert sorted(line.tolist()) == [[0, 0.5], [1, 0.5]]

# A C subclass of dict with a field of its own.
options = sqlalchemy.util.immutabledict({"a": 1}).union({"b": 2.5})
assert sqlalchemy.util.has_compiled_ext() and options == {"a": 1, "b": 2.5}
with sqlalchemy.create_engine("sqlite://").connect() as connection:
    assert connection.execute(sqlalchemy.text("select 6 * 7")).scalar() == 42


# A C metaclass, whose code reads the `__slots__` of its classes.
class Point(msgspec.Struct):
    x: int
    y: float = 0.5


point = msgspec.json.decode(b'{"x": 5000}', type=Point)
for _ in range(5000):
    point.x += 1
assert msgspec.json.encode(point) == b'{"x":10000,"y":0.5}'

# Cython enters contexts, and forks with the interpreter's help.
name = contextvars.ContextVar("name", default="outer")


async def main():
    context, called = contextvars.Context(), asyncio.get_running_loop().create_future()
    context.run(name.set, "inner")
    asyncio.get_running_loop().call_soon(lambda: called.set_result(name.get()), context=context)
    child = await asyncio.create_subprocess_exec(sys.executable, "-c", "print(1)", stdout=asyncio.subprocess.PIPE)
    return await called, name.get(), (await child.communicate())[0]


assert uvloop.run(main()) == ("inner", "outer", b"1\n")

# Cython makes a class weakly referable after it is ready.
loop = uvloop.Loop()
handle = loop.call_soon(print)
link = weakref.ref(handle)
assert link() is handle
loop.close()
del handle, loop
assert link() is None

assert np.ndarray.__doc__.startswith("ndarray(shape")
