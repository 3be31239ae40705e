"""Builds an extension with setuptools. Without CPython's headers, the compiler has to say how to get them."""

import importlib
import subprocess
import sys
import sysconfig
from pathlib import Path

Path("twice.c").write_text("""
#include <Python.h>
static PyObject *twice(PyObject *module, PyObject *values) {
    long number;
    return PyArg_ParseTuple(values, "l:twice", &number) ? Py_BuildValue("[ll]", number, number) : NULL;
}
static PyMethodDef functions[] = {{"twice", twice, METH_VARARGS}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "twice", NULL, 0, functions};
PyMODINIT_FUNC PyInit_twice(void) { return PyModuleDef_Init(&definition); }
""")
setup = "from setuptools import *; setup(name='twice', ext_modules=[Extension('twice', ['twice.c'])])"
build = subprocess.run([sys.executable, "-c", setup, "build_ext", "--inplace"], capture_output=True, text=True)
if Path(sysconfig.get_config_var("INCLUDEPY"), "pyconfig.h").exists():
    assert build.returncode == 0, build.stderr
    sys.path.insert(0, ".")
    assert importlib.import_module("twice").twice(5000) == [5000, 5000]
else:
    assert build.returncode != 0 and "Install the headers of CPython 3.14" in build.stderr, build.stderr
