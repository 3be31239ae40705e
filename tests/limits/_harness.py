"""Runs each case in a process of its own, with 2 GB of address space, and lists those that end badly."""

import atexit
import os
import resource
import sys
import traceback

MILLION = 10**6
_faults = []


def _status(case, namespace, allowed, may_finish):
    if resource.getrlimit(resource.RLIMIT_AS)[0] not in range(2 << 30):
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Only so that a case that never ends is reported.
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    try:
        case() if callable(case) else exec(case, namespace)
    except BaseException as error:
        if isinstance(error, allowed):
            return 0
        traceback.print_exc(limit=-2)
        return 1
    return 0 if may_finish else 2


def _run(case, allowed, may_finish):
    namespace = sys._getframe(2).f_globals
    if not (child := os.fork()):
        os._exit(_status(case, namespace, allowed, may_finish))
    if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
        _faults.append(f"status {status}: {str(case)[:300]}")


def survives(case, *allowed):
    """The case, which is source or a function, finishes or raises one of these."""
    _run(case, allowed, may_finish=True)


def raises(case, *allowed):
    """The case raises one of these."""
    _run(case, allowed, may_finish=False)


@atexit.register
def _report():
    if _faults:
        print(*_faults, sep="\n", file=sys.stderr, flush=True)
        os._exit(1)
