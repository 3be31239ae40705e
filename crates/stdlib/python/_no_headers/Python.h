#error "krait does not come with Python.h. Install the headers of CPython 3.14, or set KRAIT_INCLUDE to their folder."
