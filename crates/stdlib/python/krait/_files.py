"""Writes a file so that a reader, or a restart, finds either the old contents or all of the new."""

import os
import stat


def replace(path: str | bytes | os.PathLike[str] | os.PathLike[bytes], contents: bytes) -> None:
    """A symbolic link is followed, and an existing file's permissions are kept."""
    try:
        mode = os.stat(path).st_mode
    except FileNotFoundError:
        mode = None
    if mode is not None and not stat.S_ISREG(mode):
        # A pipe or a device is not ours to replace.
        with open(path, "wb") as file:
            file.write(contents)
        return
    target = os.path.realpath(os.fsdecode(path))
    folder = os.path.dirname(target)
    partial = os.path.join(folder, f".krait-{os.urandom(8).hex()}.partial")
    try:
        descriptor = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if mode is None else 0o600)
    except OSError as error:
        error.filename = os.fspath(path)
        raise
    try:
        with open(descriptor, "wb") as file:
            file.write(contents)
            file.flush()
            if mode is not None:
                os.fchmod(descriptor, stat.S_IMODE(mode))
            os.fsync(descriptor)
        os.replace(partial, target)
    except BaseException:
        if os.path.lexists(partial):
            os.unlink(partial)
        raise
    # The new name lasts only once its folder is written too.
    if os.access(folder, os.R_OK):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
