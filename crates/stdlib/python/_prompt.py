"""The interactive prompt."""

import code
import sys


class Console(code.InteractiveConsole):
    def raw_input(self, prompt: str = "") -> str:
        if sys.stdin.isatty() and sys.stdout.isatty():
            return input(prompt)
        # Prompts stay out of redirected output.
        print(prompt, end="", file=sys.stderr, flush=True)
        return input()


def interact(namespace: dict[str, object]) -> None:
    """Reads and runs statements until the input ends."""
    hook = getattr(sys, "__interactivehook__", None)
    if hook is not None and sys.stdin.isatty():
        hook()
    Console(namespace, "<stdin>").interact(banner="", exitmsg="")
