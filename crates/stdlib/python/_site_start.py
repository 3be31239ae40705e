"""Does site's work at start-up when that is only to add folders to sys.path and names to builtins.

Importing site means importing os and its dependencies, which takes as long as all the rest of
start-up. Whenever there is more to do, such as a .pth file or a sitecustomize module, site runs.
"""

import _frozen_importlib
import _sitebuiltins
import builtins
import posix
import sys

PACKAGES = f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"

# sys.path as start-up left it, once site has been spared. A later import of site sees this.
path: list[str] | None = None


def candidates() -> list[str] | None:
    """The folders that site would add if they exist, or None if it takes site to know."""
    if sys.prefix != sys.base_prefix:
        with open(f"{sys.prefix}/pyvenv.cfg", "rb") as settings:
            is_isolated = b"include-system-site-packages = false" in settings.read().splitlines()
        return [f"{sys.prefix}/{PACKAGES}"] if is_isolated else None
    home = posix.environ.get(b"HOME", b"")
    if not home or not home.isascii() or b"PYTHONUSERBASE" in posix.environ:
        return None
    if (posix.getuid(), posix.getgid()) != (posix.geteuid(), posix.getegid()):
        return None
    own = [] if sys.flags.no_user_site else [f"{home.decode()}/.local/{PACKAGES}"]
    return [*own, f"{sys.prefix}/{PACKAGES}"]


def simple_path() -> list[str] | None:
    """What site would make of sys.path, or None if it would do anything else."""
    folders, entries = candidates(), sys.path[:]
    for folder in folders or ():
        if posix.access(folder, posix.F_OK):
            if not posix.access(folder, posix.R_OK) or any(name.endswith(".pth") for name in posix.listdir(folder)):
                return None
            entries.append(folder)
    is_normal = not any("/.." in entry or "//" in entry or entry.endswith("/") for entry in entries)
    if folders is None or not is_normal or len(set(entries)) != len(entries):
        return None
    find = _frozen_importlib._find_spec  # type: ignore[attr-defined]
    return None if find("sitecustomize", entries) or find("usercustomize", entries) else entries


def prepare_prompt() -> None:
    import site

    site.register_readline()


if entries := simple_path():
    if not sys.flags.isolated:
        sys.__interactivehook__ = prepare_prompt
    sys.path[:] = path = entries
    vars(builtins).update(
        quit=_sitebuiltins.Quitter("quit", "Ctrl-D (i.e. EOF)"),
        exit=_sitebuiltins.Quitter("exit", "Ctrl-D (i.e. EOF)"),
        copyright=_sitebuiltins._Printer("copyright", sys.copyright),
        credits=_sitebuiltins._Printer("credits", "See https://www.python.org for the people behind Python."),
        license=_sitebuiltins._Printer("license", "See https://www.python.org/psf/license/"),
        help=_sitebuiltins._Helper(),
    )
else:
    import site  # noqa: F401
