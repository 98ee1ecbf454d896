"""Reads a shared library's symbols without loading it, which would run a stranger's code."""

import os
import struct
from dataclasses import dataclass
from typing import BinaryIO

from ._errors import LoadError

_SHARED_LIBRARY = 3  # ET_DYN
_DYNAMIC_SYMBOLS = 11  # SHT_DYNSYM
_UNDEFINED = 0  # SHN_UNDEF


@dataclass(frozen=True)
class _Layout:
    """Formats for `struct`, which skip the fields that are not needed."""

    header: str  # The file's type, the offset of the sections' table, and their number.
    section: str  # Its type, offset, size, and the section of its strings.
    symbol: str  # The offset of its name, and its section.


# By the file's first bytes: for 32 and for 64 bits, both little-endian.
_LAYOUTS = {
    b"\x7fELF\x01\x01": _Layout("<16xH14xI12xH", "<4xI8xIII12x", "<I10xH"),
    b"\x7fELF\x02\x01": _Layout("<16xH22xQ12xH", "<4xI16xQQI20x", "<I2xH16x"),
}
_MAGIC_BYTES = 6


@dataclass(frozen=True)
class Symbols:
    exported: frozenset[str]
    imported: frozenset[str]


def _read(file: BinaryIO, offset: int, size: int) -> bytes:
    if offset + size > os.fstat(file.fileno()).st_size:
        raise EOFError
    file.seek(offset)
    return file.read(size)


def _symbols_in(file: BinaryIO, layout: _Layout) -> Symbols | None:
    header = _read(file, 0, struct.calcsize(layout.header))
    file_type, table_offset, count = struct.unpack(layout.header, header)
    if file_type != _SHARED_LIBRARY:
        return None
    table = _read(file, table_offset, count * struct.calcsize(layout.section))
    sections = list(struct.iter_unpack(layout.section, table))
    exported: set[str] = set()
    imported: set[str] = set()
    for kind, offset, size, link in sections:
        if kind == _DYNAMIC_SYMBOLS:
            _, names_offset, names_size, _ = sections[link]
            names = _read(file, names_offset, names_size)
            for start, section in struct.iter_unpack(layout.symbol, _read(file, offset, size)):
                name = names[start : names.index(0, start)].decode("latin-1")
                (imported if section == _UNDEFINED else exported).add(name)
    return Symbols(frozenset(exported), frozenset(imported))


def read_symbols(path: str) -> Symbols:
    """The sections' table comes last, so this also finds a short file, on which dlopen crashes."""
    with open(path, "rb") as file:
        layout = _LAYOUTS.get(file.read(_MAGIC_BYTES))
        try:
            symbols = _symbols_in(file, layout) if layout else None
        except (EOFError, IndexError, ValueError, struct.error):
            raise LoadError(
                f"{path} is cut short or damaged\n  copy it or compile it again"
            ) from None
    if symbols is None:
        raise LoadError(
            f"{path} is not a shared library\n  make one with: whet compile MODEL -o NAME.so"
        )
    return symbols
