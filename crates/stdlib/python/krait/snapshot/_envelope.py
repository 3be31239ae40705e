"""The header around a snapshot's pickles. Nothing is unpickled until its length and checksum have been checked."""

import _imp
import struct
from binascii import crc32
from pickle import UnpicklingError
from typing import Protocol

VERSION = 1
SIGNATURE = b"KRAITSNP"
BYTECODE: int = _imp.pyc_magic_number_token & 0xFFFF

# The signature, the format's version, the bytecode's version, and the length of the pickles.
FIELDS = struct.Struct("<8sHHQ")
# Of those fields and the pickles.
CHECKSUM = struct.Struct("<I")


class Source(Protocol):
    def read(self, size: int, /) -> bytes: ...


def header(pickles: bytes) -> bytes:
    fields = FIELDS.pack(SIGNATURE, VERSION, BYTECODE, len(pickles))
    return fields + CHECKSUM.pack(crc32(pickles, crc32(fields)))


def read_up_to(file: Source, size: int) -> bytes:
    """Reads in parts, since a damaged length must not be allocated."""
    parts = []
    while size and (part := file.read(min(size, 1 << 24))):
        parts.append(part)
        size -= len(part)
    return b"".join(parts)


def read(file: Source) -> bytes:
    """The pickles of the next snapshot in a file."""
    start = read_up_to(file, FIELDS.size + CHECKSUM.size)
    if not SIGNATURE.startswith(start[: len(SIGNATURE)]):
        raise UnpicklingError(f"this is not a snapshot: it does not start with {SIGNATURE!r}")
    if len(start) < FIELDS.size + CHECKSUM.size:
        raise UnpicklingError(f"the snapshot is cut off: it ends inside its header, after {len(start)} bytes")
    _, version, bytecode, length = FIELDS.unpack_from(start)
    if version > VERSION:
        raise UnpicklingError(f"the snapshot has the newer format {version}; this krait reads up to format {VERSION}")
    pickles = read_up_to(file, length)
    if len(pickles) < length:
        raise UnpicklingError(f"the snapshot is cut off: it has {len(pickles)} of {length} bytes")
    if CHECKSUM.unpack_from(start, FIELDS.size) != (crc32(pickles, crc32(start[: FIELDS.size])),):
        raise UnpicklingError("the snapshot is damaged: its checksum does not match")
    if bytecode != BYTECODE:
        raise UnpicklingError(f"the snapshot holds bytecode {bytecode}; this krait runs bytecode {BYTECODE}")
    return pickles
