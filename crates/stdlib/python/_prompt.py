"""The interactive prompt: the library's _pyrepl at a terminal, and otherwise a plain one."""

import codeop
import contextlib
import itertools
import linecache
import os
import sys
import warnings
from types import CodeType

ONLY_PARSE = 0x400
NUMBERS = itertools.count()


def flush() -> None:
    for name in "stderr", "stdout":
        with contextlib.suppress(Exception):
            getattr(sys, name).flush()


def report(error: BaseException) -> None:
    """Shows an error as if this module's frames were not there."""
    traceback = error.__traceback__
    while traceback and traceback.tb_frame.f_globals.get("__name__") in (__name__, "codeop"):
        traceback = traceback.tb_next
    sys.last_exc = sys.last_value = error.with_traceback(traceback)
    sys.last_type, sys.last_traceback = type(error), traceback
    flush()
    sys.excepthook(type(error), error, traceback)


def read_line(prompt: object) -> str:
    """A line with its newline, or at the end of the input, what there was of one."""
    if sys.stdin.isatty() and sys.stdout.isatty():
        try:
            return input(prompt) + "\n"
        except EOFError:
            return ""
    # Prompts stay out of redirected output.
    print(prompt, end="", file=sys.stderr, flush=True)
    return sys.stdin.readline()


def read_source() -> str:
    """Reads lines until they make a statement, or can never make one, or the input ends."""
    parse = codeop.CommandCompiler()
    parse.compiler.flags |= ONLY_PARSE
    source = ""
    while True:
        line = read_line(getattr(sys, "ps2" if source else "ps1", ""))
        source += line
        if not line.endswith("\n"):
            print(file=sys.stderr)
            return source
        try:
            with warnings.catch_warnings(action="ignore"):
                if parse(source[:-1]) is not None:
                    return source
        except SyntaxError, ValueError, OverflowError:
            return source


def compile_statement(compiler: codeop.Compile, source: str) -> CodeType:
    is_blank = all(line.lstrip()[:1] in ("", "#") for line in source.splitlines())
    text, filename = "pass" if is_blank else source + "\n", f"<stdin-{next(NUMBERS)}>"
    try:
        code = compiler(text, filename, "single", incomplete_input=False)  # type: ignore[call-arg]
    except SyntaxError as error:
        error.filename = "<stdin>"
        error.text = error.text or "".join(source.splitlines()[(error.lineno or 1) - 1 :][:1])
        raise
    # Lets tracebacks and inspect show what was typed.
    linecache._register_code(code, source, "<stdin>")  # type: ignore[attr-defined]
    return code


def plain() -> None:
    """Reads and runs statements until the input ends. This is sys._baserepl."""
    vars(sys).setdefault("ps1", ">>> ")
    vars(sys).setdefault("ps2", "... ")
    compiler = codeop.Compile()
    while True:
        source = None
        try:
            if not (source := read_source()):
                return
            exec(compile_statement(compiler, source), vars(sys.modules["__main__"]))
        except SystemExit:
            raise
        except BaseException as error:
            if source is None and isinstance(error, KeyboardInterrupt):
                print(file=sys.stderr)
            elif source is None and not isinstance(error, (UnicodeError, MemoryError, RecursionError)):
                # Input that cannot be read has ended.
                return
            report(error)
        flush()


def interact() -> None:
    """Runs sys.__interactivehook__, and then the prompt."""
    if hook := getattr(sys, "__interactivehook__", None):
        try:
            sys.audit("cpython.run_interactivehook", hook)
            hook()
        except Exception as error:
            print("Failed calling sys.__interactivehook__", file=sys.stderr)
            report(error)
    if not os.isatty(0) or (os.environ.get("PYTHON_BASIC_REPL") and not sys.flags.ignore_environment):
        return plain()
    # The program's folder must not shadow the modules that the prompt needs.
    path, sys.path = sys.path, [folder for folder in sys.path if folder]
    try:
        from _pyrepl.main import interactive_console  # type: ignore[import-not-found]
    finally:
        sys.path = path
    interactive_console(mainmodule=sys.modules["__main__"])
