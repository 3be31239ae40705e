"""The interactive prompt."""

import code
import linecache
import sys
from types import CodeType


class Console(code.InteractiveConsole):
    def runcode(self, code: CodeType) -> None:
        # Lets tracebacks and inspect show what was typed.
        linecache._register_code(code, "\n".join(self.buffer), "<stdin>")  # type: ignore[attr-defined]
        super().runcode(code)

    def raw_input(self, prompt: str = "") -> str:
        if sys.stdin.isatty() and sys.stdout.isatty():
            return input(prompt)
        # Prompts stay out of redirected output.
        print(prompt, end="", file=sys.stderr, flush=True)
        return input()


def interact(namespace: dict[str, object]) -> None:
    """Reads and runs statements until the input ends."""
    if not sys.flags.no_site:
        import site  # noqa: F401 (it sets the hook)
    hook = getattr(sys, "__interactivehook__", None)
    if hook is not None and sys.stdin.isatty():
        hook()
    Console(namespace, "<stdin>").interact(banner="", exitmsg="")
