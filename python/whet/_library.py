"""A compiled model's file, loaded, and its C functions."""

import contextlib
import ctypes
import itertools
import os
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ._elf import read_symbols
from ._errors import LoadError

_OPENMP = "libgomp.so.1"
_OPENMP_OF_THE_WHEEL = Path(__file__).parents[1] / "whet_programs" / "lib" / _OPENMP

_dlclose = ctypes.CDLL(None).dlclose
_dlclose.argtypes = [ctypes.c_void_p]
_serial_numbers = itertools.count()


def _prefix_in(path: str, exported: frozenset[str]) -> str:
    """The NAME of the library's functions, which the file's name need no longer be."""

    def prefixes(entry: str) -> list[str]:
        found = (name.removesuffix(entry) for name in exported if name.endswith(entry))
        return sorted(prefix for prefix in found if f"{prefix}_workspace_size" in exported)

    match prefixes("_describe"):
        case [prefix]:
            return prefix
        case [] if prefixes("_run"):
            raise LoadError(
                f"{path} was compiled by whet 0.1, whose libraries do not describe themselves\n"
                "  compile the model again; its log still applies"
            )
        case []:
            raise LoadError(
                f"{path} is not a whet library\n  make one with: whet compile MODEL -o NAME.so"
            )
        case several:
            raise LoadError(
                f"{path} holds several models: {', '.join(several)}\n"
                "  compile each to a .so of its own"
            )


def _load_openmp() -> None:
    """The system's comes first, so that a process has one pool of threads."""
    for name in (_OPENMP, str(_OPENMP_OF_THE_WHEEL)):
        with contextlib.suppress(OSError):
            ctypes.CDLL(name)
            return
    raise LoadError(
        f"a threaded model needs {_OPENMP}\n  install libgomp1, or compile with --threads 1"
    )


def _new_spelling(path: str) -> str:
    """A path to the same file that dlopen has never seen.

    For a path that it has seen, dlopen returns the library that it loaded then, whatever is there
    now. So a serial number is spelt into the path, in steps that lead nowhere.
    """
    steps = "".join("./" if bit == "1" else ".//" for bit in f"{next(_serial_numbers):b}")
    file = Path(path).resolve()
    return f"{file.parent}/{steps}{file.name}"


def _unload(handle: int, release: Callable[[], None] | None) -> None:
    if release is not None:
        release()
    _dlclose(handle)


class Library:
    """Stays loaded for as long as this object lives. Its functions release the GIL."""

    def __init__(self, path: str, stamp: tuple[int, int]) -> None:
        symbols = read_symbols(path)
        prefix = _prefix_in(path, symbols.exported)
        if "GOMP_parallel" in symbols.imported:
            _load_openmp()
        spelling = _new_spelling(path)
        try:
            loaded = ctypes.CDLL(spelling)
        except OSError as error:
            raise LoadError(
                f"{path} cannot be loaded: {str(error).removeprefix(f'{spelling}: ')}\n"
                "  if it is for another architecture, compile the model for this one"
            ) from None

        def function(name: str, result: Any) -> Callable[..., Any] | None:
            found = getattr(loaded, f"{prefix}_{name}", None)
            if found is not None:
                found.restype = result
            return found

        def required(name: str, result: Any) -> Callable[..., Any]:
            found = function(name, result)
            if found is None:
                raise LoadError(f"{path} lacks {prefix}_{name}\n  compile the model again")
            return found

        # Only a GPU's library has NAME_release. At exit, other threads may still be in a call.
        weakref.finalize(self, _unload, loaded._handle, function("release", None)).atexit = False
        self.stamp = stamp
        self.description: bytes = required("describe", ctypes.c_char_p)()
        self.workspace_bytes: int = required("workspace_size", ctypes.c_size_t)()
        self.state_bytes: int = required("state_size", ctypes.c_size_t)()
        self.target: Callable[[], bytes | None] = required("target", ctypes.c_char_p)
        # These take ctypes' own objects, which need no `argtypes`.
        self.call: Callable[..., int] = required("call", ctypes.c_int)
        self.reset: Callable[..., None] = required("reset", None)
        self.resolve_sizes: Callable[..., int] | None = function("resolve_sizes", ctypes.c_int)


# By device and inode, which is how dlopen too tells files apart.
_libraries: weakref.WeakValueDictionary[tuple[int, int], Library] = weakref.WeakValueDictionary()


def open_library(path: str) -> Library:
    """The library that is at the path now."""
    status = os.stat(path)
    identity = (status.st_dev, status.st_ino)
    stamp = (status.st_size, status.st_mtime_ns)
    library = _libraries.get(identity)
    if library is None:
        library = _libraries[identity] = Library(path, stamp)
    elif library.stamp != stamp:
        raise LoadError(
            f"{path} was overwritten while a model was loaded from it, which ruins that model\n"
            "  rename a new file over the old one, as whet compile does"
        )
    return library
