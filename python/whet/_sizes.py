"""Works out a call's sizes from the shapes of its inputs."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass

from ._description import Description, Size
from ._errors import InputError, SizeError

Shape = tuple[int, ...]


@dataclass(frozen=True)
class _Equation:
    """The constant, plus each given size times its coefficient, is `value`."""

    size: Size
    constant: int
    coefficients: dict[str, int]
    value: int
    source: str  # Where the value is from, in words.


def _equation(size: Size, value: int, source: str) -> _Equation:
    """An input's formula is a sum like "2*a + b + 1", whose names neither hold a plus nor begin
    with a digit."""
    if size.formula is None:
        return _Equation(size, 0, {size.name: 1}, value, source)
    constant = 0
    coefficients = {}
    for term in size.formula.split(" + "):
        number, _, name = term.partition("*")
        if not number.isdecimal():
            coefficients[term] = 1
        elif name:
            coefficients[name] = int(number)
        else:
            constant = int(number)
    return _Equation(size, constant, coefficients, value, source)


def _equations_of_shapes(description: Description, shapes: Sequence[Shape]) -> list[_Equation]:
    sizes = {size.name: size for size in description.sizes}
    equations = []
    for port, shape in zip(description.inputs, shapes, strict=True):
        if len(shape) != len(port.shape) or any(
            isinstance(wanted, int) and wanted != value for wanted, value in zip(port.shape, shape)
        ):
            raise InputError(
                f"input {port.name!r} has the shape {list(shape)}, "
                f"but the model takes {list(port.shape)}\n"
                "  reshape it, or compile the model with another --dim or --shape"
            )
        equations += [
            _equation(sizes[wanted], value, f"dimension {axis} of input {port.name!r}")
            for axis, (wanted, value) in enumerate(zip(port.shape, shape))
            if isinstance(wanted, str)
        ]
    return equations


def _equations_of_stated(
    given: dict[str, Size], stated: Sequence[tuple[str, int]]
) -> list[_Equation]:
    if unknown := [name for name, _ in stated if name not in given]:
        raise InputError(
            f"the model is given no size named {', '.join(map(repr, unknown))}\n"
            f"  it is given {', '.join(map(repr, given)) or 'none'}"
        )
    return [
        _equation(given[name], operator.index(value), "the argument `sizes`")
        for name, value in stated
    ]


class _Solution:
    """The values found so far, and the equation that each is from."""

    def __init__(self) -> None:
        self.values: dict[str, int] = {}
        self._reasons: dict[str, _Equation] = {}

    def unknowns(self, equation: _Equation) -> list[str]:
        return [name for name in equation.coefficients if name not in self.values]

    def account(self, name: str) -> str:
        reason = self._reasons[name]
        text = f"{name!r} is {self.values[name]}, from {reason.source}"
        if reason.size.formula is not None:
            text += f" ({reason.size.formula} = {reason.value})"
        return text

    def take(self, equation: _Equation) -> None:
        """Settles the equation's one unknown size, or checks it if it has none."""
        known = [name for name in equation.coefficients if name in self.values]
        rest = equation.value - equation.constant
        rest -= sum(equation.coefficients[name] * self.values[name] for name in known)
        for name in self.unknowns(equation):
            self.values[name], rest = divmod(rest, equation.coefficients[name])
            self._reasons[name] = equation
        if rest != 0:
            size = equation.size
            rule = repr(size.name) + (f" = {size.formula}" if size.formula else "")
            cause = ", and ".join(map(self.account, known)) or "no whole size gives that"
            raise InputError(
                f"{equation.source} is {equation.value}, but {cause}\n"
                f"  make them agree: the model has {rule} there"
            )


def given_sizes(
    description: Description, shapes: Sequence[Shape], stated: Sequence[tuple[str, int]]
) -> dict[str, int]:
    """The sizes that the caller gives, in the library's order, each within its range."""
    given = {size.name: size for size in description.sizes if size.is_given}
    equations = _equations_of_shapes(description, shapes) + _equations_of_stated(given, stated)
    # Sums come last, so that a size which is a dimension of its own is taken from there.
    equations.sort(key=lambda equation: equation.size.formula is not None)
    solution = _Solution()
    while ready := next((each for each in equations if len(solution.unknowns(each)) <= 1), None):
        solution.take(ready)
        equations.remove(ready)

    for name, size in given.items():
        if name not in solution.values:
            raise InputError(
                f"the inputs' shapes do not tell the size {name!r}\n"
                f"  give it, as in run(inputs, sizes={{{name!r}: {size.min}}})"
            )
        if not size.min <= solution.values[name] <= size.max:
            raise SizeError(
                f"{solution.account(name)}, which is outside its range {size.min}..{size.max}\n"
                f"  keep to the range, or compile the model with a wider --dim {name}=MIN..MAX"
            )
    return {name: solution.values[name] for name in given}
