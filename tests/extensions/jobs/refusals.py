"""An extension that needs CPython's internals is refused, and a package that can do without it still works."""

import runpy
import warnings
from pathlib import Path

import coverage

try:
    import greenlet
except ImportError as error:
    assert "a part of CPython that krait does not have" in str(error), error
else:
    raise AssertionError(greenlet)

script = Path("measured.py").resolve()
script.write_text("x = 1\nif x == 2:\n    x = 3\n")
with warnings.catch_warnings(action="ignore"):
    measure = coverage.Coverage(data_file=None)
    with measure.collect():
        runpy.run_path(str(script))
assert measure.analysis(str(script))[1:3] == ([1, 2, 3], [3])
