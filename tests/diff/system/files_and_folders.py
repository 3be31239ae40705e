"""The os functions on files give CPython's results and errors."""

import copy
import os
import stat
import tempfile


def attempt(function, *arguments):
    try:
        print(function(*arguments))
    except (OSError, TypeError, ValueError) as error:
        print(type(error).__name__, error)


with tempfile.TemporaryDirectory() as root:
    os.chdir(root)
    os.makedirs("a/b")
    fd = os.open("a/data", os.O_RDWR | os.O_CREAT, 0o600)
    print(os.write(fd, b"hello"), os.pread(fd, 9, 1), os.lseek(fd, -2, os.SEEK_END), os.read(fd, 9))
    print(os.get_inheritable(fd), os.get_blocking(fd), os.isatty(fd))
    os.close(fd)
    os.symlink("data", "a/link")
    os.utime("a/data", ns=(1, 1_500_000_000))
    status = os.stat("a/link")
    print(status.st_size, status.st_mtime, status.st_atime_ns, status[8], len(status), stat.filemode(status.st_mode))
    print(copy.copy(status).st_mtime_ns, os.stat_result(range(10)), os.stat_result(range(10)).st_blocks)
    with os.scandir("a") as entries:
        print(sorted((entry.path, entry.is_dir(), entry.is_file(), entry.is_symlink()) for entry in entries))
    print(sorted(os.listdir(b"a")), os.readlink("a/link"), os.access("a/none", os.F_OK))
    attempt(os.rename, "none", "other")
    attempt(os.rmdir, "a")
    attempt(os.listdir, "a/data")
    attempt(os.stat, 1.5)
    attempt(os.mkdir, "a\0b")
    attempt(os.terminal_size, [1])
    attempt(tuple.__new__, os.stat_result, [])
    os.chdir("/")
