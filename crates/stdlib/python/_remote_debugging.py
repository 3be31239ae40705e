"""What asyncio.tools imports. krait cannot read the state of another process, which takes CPython's own structures."""

from typing import NamedTuple


class FrameInfo(NamedTuple):
    filename: str
    lineno: int
    funcname: str


class RemoteUnwinder:
    def __init__(self, pid: int, **options: bool) -> None:
        raise RuntimeError(f"krait cannot inspect another process ({pid})")
