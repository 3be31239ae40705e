"""Dask distributed, with krait as the scheduler, the workers and the client."""

import subprocess
import sys
from pathlib import Path

example = Path(__file__).parents[3] / "examples/dask_cluster.py"
printed = subprocess.run([sys.executable, example, "6"], stdout=subprocess.PIPE, text=True, check=True).stdout
assert printed.splitlines() == [
    "longest chain: (353, 106239)",
    "generator: [0, 1, 1, 2, 3] then [5, 8, 13, 21, 34] in another process: True",
    "with a worker killed: (353, 106239)",
], printed
