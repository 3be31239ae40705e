"""Imports the standard library from inside the binary.

Each module's __file__ and __path__ lie in the folder sys._stdlib_dir, which is unpacked when a program first
hands such a path to the system. Nothing here does that.
"""

# The stubs describe CPython, whose _imp and sys lack the names used here; importing typing would slow every start.
# mypy: disable-error-code="attr-defined, override, arg-type"

import _frozen_importlib as bootstrap
import _frozen_importlib_external as external
import _imp
import sys

ROOT: str = sys._stdlib_dir


def inside(path: str) -> str | None:
    """The path from the library's root, if it leads there."""
    return path[len(ROOT) + 1 :] if path == ROOT or path.startswith(ROOT + "/") else None


class LibraryLoader(external.SourceFileLoader):
    """Loads one precompiled module."""

    def get_code(self, fullname: str) -> object:
        return _imp._library_code(inside(self.path), self.path)

    def get_data(self, path: str) -> bytes:
        data: bytes | None = _imp._library_data(inside(path) or "")
        return super().get_data(path) if data is None else data


class LibraryFinder:
    """Finds modules in one folder of the library. It is also the path hook for such folders."""

    def __init__(self, path: str) -> None:
        folder = inside(path)
        if folder is None or not _imp._library_is_folder(folder):
            raise ImportError("not a folder of the standard library", path=path)
        self.path = path
        self.folder = folder

    def find_spec(self, fullname: str, target: object = None) -> bootstrap.ModuleSpec | None:
        name = fullname.rpartition(".")[2]
        stem = f"{self.folder}/{name}" if self.folder else name
        for file in f"{stem}.py", f"{stem}/__init__.py":
            if _imp._library_is_file(file):
                origin = f"{ROOT}/{file}"
                spec = bootstrap.ModuleSpec(fullname, LibraryLoader(fullname, origin), origin=origin)
                spec.has_location = True
                if sys.pycache_prefix is None and not sys.flags.optimize:
                    # What importlib would work out, more slowly.
                    folder, _, base = origin.rpartition("/")
                    spec.cached = f"{folder}/__pycache__/{base[:-2]}{sys.implementation.cache_tag}.pyc"
                if file.endswith("/__init__.py"):
                    spec.submodule_search_locations = [f"{ROOT}/{stem}"]
                return spec
        return None

    def iter_modules(self, prefix: str = "") -> list[tuple[str, bool]]:
        """What pkgutil lists: each module's name, and whether it is a package."""
        names = (name.removesuffix(".py") for name in _imp._library_list(self.folder) if name != "__init__.py")
        specs = (spec for name in names if "." not in name and (spec := self.find_spec(name)))
        return [(prefix + spec.name, spec.submodule_search_locations is not None) for spec in specs]


def zip_importer(path: str) -> object:
    """The path hook for archives, which spares other programs the import of zipimport."""
    import zipimport

    return zipimport.zipimporter(path)


sys.path_hooks.insert(0, LibraryFinder)
sys.path_hooks.append(zip_importer)
