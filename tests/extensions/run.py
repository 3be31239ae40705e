"""Installs CPython's wheels in a new venv, and runs the scripts in jobs/ there, or those that are named."""

import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent


def run(python, job):
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        result = subprocess.run([python, "-P", job], cwd=folder, capture_output=True, text=True, timeout=300)
    if result.returncode:
        print(f"FAILED {job.stem}, with status {result.returncode}\n{result.stdout}{result.stderr}", flush=True)
    else:
        print(f"ok {job.stem} ({time.monotonic() - started:.1f} s)", flush=True)
    return result.returncode == 0


def main():
    jobs = [HERE / "jobs" / f"{name}.py" for name in sys.argv[1:]] or sorted((HERE / "jobs").glob("*.py"))
    with tempfile.TemporaryDirectory() as folder:
        python = f"{folder}/bin/python"
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        options = ["--quiet", "--disable-pip-version-check", "--no-compile", "--only-binary", ":all:"]
        subprocess.run([python, "-m", "pip", "install", *options, "-r", HERE / "requirements.txt"], check=True)
        with ThreadPoolExecutor(2) as pool:
            return 0 if all(list(pool.map(lambda job: run(python, job), jobs))) else 1


sys.exit(main())
