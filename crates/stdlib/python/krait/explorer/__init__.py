"""Records a script for --explore, and writes the page that steps through it."""

import os
import sys
from typing import Any, NoReturn

import _frames

from krait import _files
from krait.explorer import _page

MOST_STEPS = 50_000
MOST_OUTPUT = 1_000_000


def refuse(complaint: str) -> NoReturn:
    print(f"krait: {complaint}", file=sys.__stderr__)
    raise SystemExit(2)


class Session:
    """One run of one script. Making it starts the recording."""

    def __init__(self, script: str, page: str | None) -> None:
        name = os.path.splitext(os.path.basename(script))[0]
        self.script, self.page = script, os.path.abspath(f"{name}.explore.html" if page is None else page)
        self.process = os.getpid()
        try:
            if script.endswith(".pyc") or (os.path.exists(script) and not os.path.isfile(script)):
                refuse(f"--explore needs a file of source code, which {script!r} is not")
            with open(script, "rb") as file:
                self.source = file.read()
        except OSError as error:
            refuse(f"can't open file {script!r}: {error.strerror}")
        self.check_page()
        # Each piece of output, and whether it went to standard error.
        self.output: list[tuple[str, bool]] = []
        self.room = MOST_OUTPUT
        self.streams: list[Any] = [stream for stream in (sys.stdout, sys.stderr) if stream is not None]
        for stream in self.streams:
            self.copy_output(stream, stream is sys.stderr)
        _frames.start_recording(script, MOST_STEPS)

    def check_page(self) -> None:
        if os.path.exists(self.page) and os.path.exists(self.script) and os.path.samefile(self.page, self.script):
            refuse(f"the page would overwrite the script {self.script!r}")
        if os.path.isdir(self.page) or not os.path.isdir(os.path.dirname(self.page)):
            refuse(f"can't write the page {self.page!r}: it must be a file in a folder that exists")

    def copy_output(self, stream: Any, is_error: bool) -> None:
        """The stream stays the same object, with a write method of its own."""
        plain_write = stream.write

        def write(text: str, /) -> int:
            written: int = plain_write(text)
            if self.room > 0 and _frames.count_output():
                # A subclass of str is the script's object, and must be neither called nor kept.
                piece = str.__getitem__(text, slice(self.room)) + ""
                self.room -= len(piece) or 1
                self.output.append((piece if self.room > 0 else piece + "\n[The rest is left out.]\n", is_error))
            return written

        stream.write = write

    def finish(self, error: BaseException | None) -> None:
        """Writes the page, unless this is a child that the script has forked."""
        codes, pieces, steps, is_cut_off = _frames.finish_recording()
        for stream in self.streams:
            vars(stream).pop("write", None)
        if os.getpid() != self.process:
            return
        recording = _page.Recording(codes, pieces, steps, is_cut_off, self.output)
        html = _page.assemble(self.script, self.source, recording, error)
        self.check_page()
        try:
            _files.replace(self.page, html.encode())
        except OSError as failure:
            refuse(f"can't write the page {self.page!r}: {failure.strerror}")
        limit = f"; recording stopped after {MOST_STEPS:,} steps" if is_cut_off else ""
        print(f"krait: wrote {self.page}{limit}", file=sys.__stderr__)
