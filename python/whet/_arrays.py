"""Turns what a caller gives into the arrays that a library reads."""

import ctypes
import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._description import Port
from ._errors import InputError

_FLOAT = "f"
_WHOLE = ("b", "i", "u")

# In numpy's C interface, the pointer to an array's data follows the header that all objects have.
_DATA_OFFSET = object.__basicsize__
_number_at = ctypes.c_size_t.from_address


def _quick_address(array: NDArray[Any]) -> int:
    return _number_at(id(array) + _DATA_OFFSET).value


def _public_address(array: NDArray[Any]) -> int:
    return array.ctypes.data


def _has_usual_layout() -> bool:
    probe = np.empty(1)
    return sys.implementation.name == "cpython" and _quick_address(probe) == _public_address(probe)


# The public way takes a microsecond for each array, which would be most of a call's cost.
address_of = _quick_address if _has_usual_layout() else _public_address


class AlignedMemory:
    """Bytes that a library may use for as long as this lives."""

    _ALIGNMENT = 64

    def __init__(self, size: int) -> None:
        self._array = np.empty(size + self._ALIGNMENT, np.uint8)
        start = address_of(self._array)
        self.address = ctypes.c_void_p(start + -start % self._ALIGNMENT)


def _misfit(port: Port, array: NDArray[Any], value: object) -> InputError:
    return InputError(
        f"input {port.name!r}: its {array.dtype.name} value {value} does not fit in {port.dtype}\n"
        "  clip or scale its values"
    )


def _to_floats(port: Port, array: NDArray[Any]) -> NDArray[Any]:
    try:
        with np.errstate(all="ignore", over="raise"):
            return array.astype(port.dtype, order="C")
    except FloatingPointError:
        raise _misfit(port, array, max(array[np.isfinite(array)], key=abs)) from None


def _to_integers(port: Port, array: NDArray[Any]) -> NDArray[Any]:
    least, most = 0, 1
    if port.dtype != np.bool_:
        least, most = np.iinfo(port.dtype).min, np.iinfo(port.dtype).max
    for value in (int(array.min()), int(array.max())):
        if not least <= value <= most:
            raise _misfit(port, array, value)
    return array.astype(port.dtype, order="C")


def _converted(port: Port, array: NDArray[Any], has_own_type: bool) -> NDArray[Any]:
    kind = array.dtype.kind
    if np.can_cast(array.dtype, port.dtype, "equiv") or array.size == 0:
        return array
    # In a list, 1 serves for 1.0. An array of integers is more likely an image that is not scaled.
    if port.dtype.kind == _FLOAT and (kind == _FLOAT or (kind in _WHOLE and not has_own_type)):
        return _to_floats(port, array)
    if port.dtype.kind in _WHOLE and kind in _WHOLE:
        return _to_integers(port, array)
    way_out = f"convert it with astype('{port.dtype}')"
    if kind == _FLOAT and port.quantization is not None:
        way_out = "quantize it, with the scale and the zero point in model.inputs"
    raise InputError(
        f"input {port.name!r} holds {array.dtype.name}, but the model takes {port.dtype}\n"
        f"  {way_out}"
    )


def dense_array(port: Port, value: ArrayLike) -> NDArray[Any]:
    """Row-major and of the port's type. Nothing but a float's precision is lost."""
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"input {port.name!r} is not an array: {error}\n  the model takes {port}"
        ) from error
    has_own_type = not isinstance(value, list | tuple | int)
    return np.asarray(_converted(port, array, has_own_type), port.dtype, "C")
