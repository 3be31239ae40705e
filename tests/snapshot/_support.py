import os
import subprocess
import sys
import tempfile
import textwrap

from krait import snapshot

folder = tempfile.TemporaryDirectory()


def copied(obj):
    return snapshot.loads(snapshot.dumps(obj))


def complaint(kind, work, *arguments):
    try:
        work(*arguments)
    except kind as error:
        return str(error)
    raise AssertionError(f"{work.__name__} raised nothing")


def run(name, source, *arguments):
    """The output of a script in a process of its own."""
    with open(os.path.join(folder.name, name), "w") as file:
        file.write(textwrap.dedent(source))
    result = subprocess.run([sys.executable, "-B", name, *arguments], cwd=folder.name, capture_output=True, text=True)
    assert result.returncode == 0 and not result.stderr, result.stderr
    return result.stdout


def run_all(names):
    for name, test in list(names.items()):
        if name.startswith("test_"):
            test()
