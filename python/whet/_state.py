"""What one call of a model hands to the next."""

import contextlib
import ctypes
from collections.abc import Iterator

from ._arrays import AlignedMemory
from ._errors import InputError
from ._library import Library


class State:
    """The memory of one stream. `Model.new_state` makes it, and calls change it in place."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._memory = AlignedMemory(library.state_bytes)
        # A call takes the address out while it runs. A list's pop and append are atomic.
        self._free = [self._memory.address]
        self.reset()

    def reset(self) -> None:
        """Makes it what it is before the first call."""
        with self._held_for(self._library) as address:
            self._library.reset(address)

    def copy(self) -> "State":
        """Another, which goes its own way from here on."""
        twin = State(self._library)
        with self._held_for(self._library) as address:
            ctypes.memmove(twin._memory.address, address, self._library.state_bytes)
        return twin

    @contextlib.contextmanager
    def _held_for(self, library: Library) -> Iterator[ctypes.c_void_p]:
        if library is not self._library:
            raise InputError("the state is another model's\n  make one with model.new_state()")
        try:
            address = self._free.pop()
        except IndexError:
            raise InputError(
                "another thread is using the state\n"
                "  give each stream its own, from model.new_state()"
            ) from None
        try:
            yield address
        finally:
            self._free.append(address)
