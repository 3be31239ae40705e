"""The build settings that sysconfig reports: those of the CPython whose extension modules krait takes."""

import os
import sys

_version = "3.14"
_multiarch: str = getattr(sys.implementation, "_multiarch", "")
_abi = f"cpython-314-{_multiarch}"
_library = sys._stdlib_dir  # type: ignore[attr-defined]


def _find_headers() -> str:
    """The folder of CPython's headers, or else one whose Python.h tells the compiler's user how to get them."""
    usual = [f"{prefix}/include/python{_version}" for prefix in (sys.base_prefix, "/usr/local", "/usr")]
    folders = filter(None, [os.environ.get("KRAIT_INCLUDE"), *usual])
    return next((folder for folder in folders if os.path.isfile(f"{folder}/Python.h")), f"{_library}/_no_headers")


build_time_vars: dict[str, str | int] = {
    "ABIFLAGS": "",
    "AR": "ar",
    "ARFLAGS": "rcs",
    "BINDIR": f"{sys.base_exec_prefix}/bin",
    "BINLIBDEST": _library,
    "CC": "cc",
    "CCSHARED": "-fPIC",
    "CFLAGS": "-O2 -DNDEBUG",
    "CONFIG_ARGS": "",
    "CXX": "c++",
    "DESTLIB": _library,
    "EXE": "",
    "EXT_SUFFIX": f".{_abi}.so",
    "HOST_GNU_TYPE": _multiarch,
    "INCLUDEPY": _find_headers(),
    "LDCXXSHARED": "c++ -shared",
    "LDFLAGS": "",
    "LDLIBRARY": "",
    "LDSHARED": "cc -shared",
    "LDVERSION": _version,
    "LIBDEST": _library,
    "LIBDIR": f"{sys.base_prefix}/lib",
    "LIBPYTHON": "",
    "MACHDEP": sys.platform,
    "MULTIARCH": _multiarch,
    "OPT": "-O2 -DNDEBUG",
    "PLATLIBDIR": sys.platlibdir,
    "PY_SSL_DEFAULT_CIPHERS": 1,
    "Py_DEBUG": 0,
    "Py_ENABLE_SHARED": 0,
    "Py_GIL_DISABLED": 0,
    "Py_HASH_ALGORITHM": 0,
    "Py_TRACE_REFS": 0,
    "SHLIB_SUFFIX": ".so",
    "SIZEOF_LONG": 8,
    "SIZEOF_SIZE_T": 8,
    "SIZEOF_VOID_P": 8,
    "SIZEOF_WCHAR_T": 4,
    "SOABI": _abi,
    "TZPATH": "/usr/share/zoneinfo:/usr/lib/zoneinfo:/usr/share/lib/zoneinfo:/etc/zoneinfo",
    "VERSION": _version,
    "WITH_DOC_STRINGS": 1,
    "WITH_PYMALLOC": 0,
    "exec_prefix": sys.base_exec_prefix,
    "prefix": sys.base_prefix,
}
