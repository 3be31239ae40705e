"""A profiler written in C, and a title for the process."""

import sys
import time
from pathlib import Path

import setproctitle
from pyinstrument import Profiler


def spin():
    end = time.monotonic() + 0.05
    while time.monotonic() < end:
        pass


with Profiler() as profiler:
    spin()
assert sys.getprofile() is None
assert "spin" in profiler.output_text(), profiler.output_text()

setproctitle.setproctitle("a new title")
assert Path("/proc/self/cmdline").read_bytes().startswith(b"a new title\0")
