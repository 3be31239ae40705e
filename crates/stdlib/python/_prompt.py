"""The interactive prompt."""

import code
import sys


def interact(namespace: dict[str, object]) -> None:
    """Reads and runs statements until the input ends."""
    hook = getattr(sys, "__interactivehook__", None)
    if hook is not None and sys.stdin.isatty():
        hook()
    code.InteractiveConsole(namespace, "<stdin>").interact(banner="", exitmsg="")
