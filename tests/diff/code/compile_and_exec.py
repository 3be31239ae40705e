# compile, exec and eval take every kind of source, and report errors with their place.
import codeop
import warnings


def attempt(function, *args, **kwargs):
    try:
        print(ascii(function(*args, **kwargs)))
    except SyntaxError as error:
        print(type(error).__name__, error.msg, error.lineno, error.offset, error.end_offset, ascii(error.text))
    except (TypeError, ValueError, NameError) as error:
        print(type(error).__name__, error)


for source in [
    "  1 + 2", b"\xef\xbb\xbf'\xc3\xa9'", b"# coding: latin-1\n'\xe9'", bytearray(b"(1,\r\n2)"), r"'\ud800'",
    "'''a\r\nb'''", "1\0", b"# coding: none\n1", "(1,\n2 3)", "'open", "x", 5,
]:
    attempt(eval, source, {})
for source in ["if x:\n\ty\n        z\n", "def f():\nreturn\n", "x = (\n", "return\n", "é = é é\n"]:
    attempt(exec, source)
attempt(eval, "a + b", {"a": 1}, {"b": 2})
attempt(eval, "1", [])
attempt(exec, "1", closure=())
attempt(compile, "1", "f", "run")
attempt(compile, "1", "f", "exec", 1)
attempt(exec, compile("6 * 7; None", "f", "single"))
for level in 0, 1, 2:
    namespace = {}
    exec(compile("'doc'\nflag = __debug__", "f", "exec", optimize=level), namespace)
    print(namespace.get("__doc__"), namespace["flag"])
for source in ["if x:", "if x:\n  y", "if x:\n  y\n", "(1,", "'''a", "x = 1", "x y"]:
    attempt(lambda: codeop.compile_command(source) is None)
with warnings.catch_warnings(record=True, action="always") as caught:
    compile("x is 1\n'\\q'", "f", "exec")
print([(warning.lineno, str(warning.message)) for warning in caught])
with warnings.catch_warnings(action="error"):
    attempt(compile, "assert (1, 2)", "f", "exec")
