# A full disk or a closed pipe is always reported: by the write, by the close, or at exit.
import errno
import os
import subprocess
import sys


def attempt(label, action):
    try:
        action()
        print(label, "no error")
    except OSError as error:
        print(label, type(error).__name__, errno.errorcode[error.errno])


def full_disk():
    return os.open("/dev/full", os.O_WRONLY)


def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    return writer


def write_and_close(fd, mode, buffering, data):
    with open(fd, mode, buffering) as file:
        file.write(data)


AT_EXIT = {
    "short print": "print('x')",
    "long print": "print('x' * 100_000)",
    "sys.exit": "import sys; print('x'); sys.exit(0)",
    "exit function": "import atexit; atexit.register(print, 'x')",
    "thread": "import threading; threading.Timer(0.01, print, ['x']).start()",
    "file left open": "file = open(1, 'w', closefd=False); file.write('x')",
    "file dropped": "open(1, 'w', closefd=False).write('x')",
}

for target in full_disk, closed_pipe:
    print(target.__name__)
    for mode, buffering, data in [("wb", 0, b"x"), ("wb", -1, b"x"), ("w", 1, "x\n"), ("w", -1, "x" * 1_000_000)]:
        attempt(f"{mode} {buffering}", lambda: write_and_close(target(), mode, buffering, data))
    attempt("os.write", lambda: os.write(target(), b"x"))
    for label, code in AT_EXIT.items():
        child = subprocess.run([sys.executable, "-E", "-c", code], stdout=target(), stderr=subprocess.PIPE, text=True)
        print(label, child.returncode, child.stderr.splitlines()[-1:])
