"""A deterministic profiler, with the interface of the module profile and far less overhead."""

import _lsprof
import os
import sys
from collections.abc import Callable
from types import CodeType, ModuleType
from typing import Any, Self

__all__ = ["Profile", "run", "runctx"]

type Label = tuple[str, int, str]
type Sort = str | int | tuple[str, ...]


def label(code: CodeType | str) -> Label:
    """The file, line and name by which pstats knows a function. Builtins sort last."""
    return ("~", 0, code) if isinstance(code, str) else (code.co_filename, code.co_firstlineno, code.co_name)


class Profile(_lsprof.Profiler):
    """Profile(timer=None, timeunit=0.0, subcalls=True, builtins=True) measures calls while it is enabled."""

    def __enter__(self) -> Self:
        self.enable()
        return self

    def __exit__(self, *details: object) -> None:
        self.disable()

    def runcall[T](self, func: Callable[..., T], /, *args: Any, **kw: Any) -> T:
        """Profile one call, and return its result."""
        self.enable()
        try:
            return func(*args, **kw)
        finally:
            self.disable()

    def runctx(self, cmd: str | CodeType, globals: dict[str, Any], locals: dict[str, Any] | None) -> Self:
        """Profile a statement in the given namespaces."""
        self.runcall(exec, cmd, globals, locals)
        return self

    def run(self, cmd: str | CodeType) -> Self:
        """Profile a statement in the namespace of __main__."""
        namespace = vars(sys.modules["__main__"])
        return self.runctx(cmd, namespace, namespace)

    def snapshot_stats(self) -> None:
        """Set the attribute stats to what has been measured, in the form that pstats reads."""
        entries = self.getstats()
        callers: dict[int, dict[Label, tuple[Any, ...]]] = {id(entry.code): {} for entry in entries}
        for entry in entries:
            caller = label(entry.code)
            for call in entry.calls or ():
                if (known := callers.get(id(call.code))) is not None:
                    figures = (call.callcount, call.callcount - call.reccallcount, call.inlinetime, call.totaltime)
                    known[caller] = tuple(map(sum, zip(figures, known.get(caller, (0, 0, 0, 0)), strict=True)))
        self.stats = {
            label(code): (calls - recursive, calls, inline, total, callers[id(code)])
            for code, calls, recursive, total, inline, _ in entries
        }

    def create_stats(self) -> None:
        """Stop profiling, and set the attribute stats."""
        self.disable()
        self.snapshot_stats()

    def print_stats(self, sort: Sort = -1) -> None:
        """Print a table, sorted by one key of pstats or by several."""
        import pstats

        keys: tuple[Any, ...] = sort if isinstance(sort, tuple) else (sort,)
        pstats.Stats(self).strip_dirs().sort_stats(*keys).print_stats()

    def dump_stats(self, file: str) -> None:
        """Write the figures to a file that pstats can load."""
        import marshal

        self.create_stats()
        with open(file, "wb") as output:
            marshal.dump(self.stats, output)


def runctx(
    statement: str | CodeType,
    globals: dict[str, Any],
    locals: dict[str, Any] | None,
    filename: str | None = None,
    sort: Sort = -1,
) -> None:
    """Profile a statement in the given namespaces, and print the figures or save them in a file."""
    profile = Profile()
    try:
        profile.runctx(statement, globals, locals)
    except SystemExit:
        pass
    finally:
        if filename is None:
            profile.print_stats(sort)
        else:
            profile.dump_stats(filename)


def run(statement: str | CodeType, filename: str | None = None, sort: Sort = -1) -> None:
    """Profile a statement in the namespace of __main__, and print the figures or save them in a file."""
    namespace = vars(sys.modules["__main__"])
    runctx(statement, namespace, namespace, filename, sort)


def _load_script(path: str) -> tuple[CodeType, dict[str, Any]]:
    """Make a script the module __main__, so that what it defines can be pickled."""
    import io

    sys.path.insert(0, os.path.dirname(path))
    with io.open_code(path) as file:
        code = compile(file.read(), path, "exec")
    sys.modules["__main__"] = module = ModuleType("__main__")
    vars(module).update(__file__=path, __cached__=None)
    return code, vars(module)


def main() -> None:
    import optparse
    import pstats
    import runpy

    parser = optparse.OptionParser("cProfile.py [-o output_file_path] [-s sort] [-m module | scriptfile] [arg] ...")
    parser.disable_interspersed_args()
    keys = sorted(pstats.Stats.sort_arg_dict_default)
    parser.add_option("-o", "--outfile", help="save the figures in this file")
    parser.add_option("-s", "--sort", default=2, choices=keys, help="the key to sort the printed table by")
    parser.add_option("-m", dest="module", action="store_true", help="profile a module instead of a script")
    options, sys.argv[:] = parser.parse_args()
    if not sys.argv:
        parser.print_usage()
        sys.exit(2)
    # The program may change the working directory.
    output = options.outfile and os.path.abspath(options.outfile)
    code: str | CodeType = "run_module(name, run_name='__main__')"
    namespace: dict[str, Any] = {"run_module": runpy.run_module, "name": sys.argv[0]}
    if not options.module:
        code, namespace = _load_script(sys.argv[0])
    try:
        runctx(code, namespace, None, output, options.sort)
    except BrokenPipeError as error:
        sys.stdout = None  # It cannot be flushed at exit either.
        sys.exit(error.errno)


if __name__ == "__main__":
    main()
