"""Runs one module of CPython's regression tests for `cargo xtask conformance`.

Usage: run_test_module.py MODULE LOG

Each test is logged as it starts and as it ends, in lines of tab-separated fields. Tests that the log
already names are left out, so a second run goes on after a crash. Tests that are marked as CPython's
implementation details are skipped, and so are those that need its private test extensions.
"""

import importlib
import sys
import types
import unittest
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, TextIO

ABSENT = """
_testcapi _testinternalcapi _testlimitedcapi _testclinic _testbuffer _testsinglephase _ctypes_test
_interpreters _interpchannels _interpqueues
""".split()

# Private extensions that a module imports unconditionally.
IMPORTED_AT_TOP = {"test_bytes": ["_testlimitedcapi"], "test_class": ["_testinternalcapi"]}

# Parts of the names of tests that use private extensions without checking for them.
LEFT_OUT = (".extension.", ".SubinterpImportTests.", ".TestCApiEventGeneration.")


class Hollow(types.ModuleType):
    """Lets a test file import a private extension; a test that calls into it is skipped."""

    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        if name.startswith("__") or name == "get_c_recursion_remaining":
            raise AttributeError(name)

        def skip(*_arguments: object, **_options: object) -> NoReturn:
            raise unittest.SkipTest("needs a private test extension")

        return skip


class LoggingResult(unittest.TestResult):
    def __init__(self, module: str, log: TextIO) -> None:
        super().__init__()
        self.module = module
        self.log = log

    def name(self, test: unittest.TestCase) -> str:
        """The test's name, starting with its module's, in ASCII and without spaces."""
        name = ascii(test.id())[1:-1].replace(" ", "").removeprefix("test.")
        return name if name.startswith(self.module + ".") else f"{self.module}.{name}"

    def write(self, *fields: str) -> None:
        print(*fields, sep="\t", file=self.log, flush=True)

    def write_failure(self, name: str, report: str) -> None:
        lines = report.strip().splitlines()
        summary = next((line for line in lines if not line.startswith((" ", "Traceback"))), lines[-1])
        self.write("fail", name, ascii(summary[:200])[1:-1])

    def settle_fixtures(self) -> None:
        """Logs what went wrong between tests, as in setUpClass."""
        for fixture, report in self.errors:
            self.write_failure(self.name(fixture), report)
        self.errors.clear()
        self.skipped.clear()

    def startTest(self, test: unittest.TestCase) -> None:
        self.settle_fixtures()
        self.write("start", self.name(test))

    def stopTest(self, test: unittest.TestCase) -> None:
        if faults := self.errors + self.failures:
            self.write_failure(self.name(test), faults[0][1])
        else:
            self.write("skip" if any(skipped is test for skipped, _ in self.skipped) else "pass", self.name(test), "")
        for found in self.errors, self.failures, self.skipped:
            found.clear()


def flatten(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in suite:
        if isinstance(test, unittest.TestSuite):
            yield from flatten(test)
        else:
            yield test


def load(module: str) -> unittest.TestSuite:
    modules: dict[str, Any] = sys.modules
    modules.update(dict.fromkeys(ABSENT))
    modules.update({name: Hollow(name) for name in ["_testmultiphase", *IMPORTED_AT_TOP.get(module, ())]})
    vars(importlib.import_module("test.support")).update(
        check_impl_detail=lambda **guards: bool(guards) and not any(guards.values()), use_resources={}, verbose=0
    )
    return unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module("test." + module))


def main(module: str, log_path: str) -> None:
    with open(log_path, "a+", encoding="ascii") as log:
        log.seek(0)
        begun = {line.split("\t")[-1].strip() for line in log if line.startswith("start")}
        result = LoggingResult(module, log)
        try:
            tests = [test for test in flatten(load(module)) if result.name(test) not in begun]
            tests = [test for test in tests if not any(part in test.id() for part in LEFT_OUT)]
        except Exception as error:
            result.write_failure(f"{module}.import", repr(error))
        else:
            unittest.TestSuite(tests).run(result)
            result.settle_fixtures()
        result.write("end")


if __name__ == "__main__":
    main(*sys.argv[1:])
