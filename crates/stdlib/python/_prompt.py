"""The interactive prompt: the library's _pyrepl at a terminal, and otherwise a plain one."""

import codeop
import contextlib
import itertools
import linecache
import os
import sys
from types import CodeType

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
    if sys.stdin.isatty() and sys.stdout.isatty():
        return input(prompt)
    # Prompts stay out of redirected output.
    print(prompt, end="", file=sys.stderr, flush=True)
    if line := sys.stdin.readline():
        return line.removesuffix("\n")
    raise EOFError


def read_statement(compiler: codeop.CommandCompiler) -> CodeType | None:
    """Reads lines until they make a statement. None means that the input has ended."""
    lines: list[str] = []
    code, filename = None, f"<stdin-{next(NUMBERS)}>"
    try:
        while code is None:
            try:
                lines.append(read_line(getattr(sys, "ps2" if lines else "ps1", "")))
            except EOFError:
                print(file=sys.stderr)
                if not lines:
                    return None
                code = compiler.compiler("\n".join([*lines, ""]), filename, "single", incomplete_input=False)  # type: ignore[call-arg]
            else:
                code = compiler("\n".join(lines), filename, "single")
    except SyntaxError as error:
        error.filename = "<stdin>"
        raise
    # Lets tracebacks and inspect show what was typed.
    linecache._register_code(code, "\n".join(lines), "<stdin>")  # type: ignore[attr-defined]
    return code


def plain() -> None:
    """Reads and runs statements until the input ends. This is sys._baserepl."""
    vars(sys).setdefault("ps1", ">>> ")
    vars(sys).setdefault("ps2", "... ")
    compiler = codeop.CommandCompiler()
    while True:
        code = None
        try:
            if (code := read_statement(compiler)) is None:
                return
            exec(code, vars(sys.modules["__main__"]))
        except SystemExit:
            raise
        except OSError as error:
            # Input that cannot be read has ended.
            if code is None:
                return
            report(error)
        except BaseException as error:
            if code is None and isinstance(error, KeyboardInterrupt):
                print(file=sys.stderr)
            report(error)
        flush()


def interact() -> None:
    """Runs sys.__interactivehook__, and then the prompt."""
    if not sys.flags.no_site:
        import site  # noqa: F401 (it sets the hook)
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
