# Options and variables that take a value, and the plain prompt.
import os
import subprocess
import sys


def run(*arguments, typed="", **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "LC_", "LANG"))}
    child = subprocess.run(
        [sys.executable, "-B", *arguments], input=typed, env=environment | variables, capture_output=True, text=True
    )
    return child.returncode, child.stdout, child.stderr


def show(expression, *arguments, **variables):
    print(run(*arguments, "-c", f"import os, sys; print({expression})", **variables)[:2])


show("os.cpu_count(), os.process_cpu_count()", "-X", "cpu_count=321")
show("1", PYTHON_CPU_COUNT="0")
show("1", PYTHONHASHSEED="-1")
show("sys.flags.hash_randomization", "-R", PYTHONHASHSEED="0")
show("sys.pycache_prefix", "-X", "pycache_prefix", PYTHONPYCACHEPREFIX="/tmp")
show("sys.stdout.encoding, sys.stdout.errors", PYTHONIOENCODING="latin1")
show("os.environ.get('LC_CTYPE'), sys.flags.utf8_mode", LANG="C")
show("sys.warnoptions", "-Wdefault", "-Werror", PYTHONWARNINGS="default")
show("__import__('faulthandler').is_enabled()", "-X", "faulthandler")
show("__import__('_imp').check_hash_based_pycs", "--check-hash-based-pycs", "never")
print(run("-z")[2].splitlines()[0], run("-c")[2].splitlines()[0])
print(run("-qi", "-c", "x = 2; raise SystemExit(3)", typed="x * 21\n")[:2])
print(run("-qi", typed="def f():\n    return 1 / 0\n\n# note\nf()\nexit(4)\n"))
