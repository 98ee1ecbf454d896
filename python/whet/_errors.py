"""What can go wrong. A message names the thing and the cause, and then the way out."""


class Error(Exception):
    """The base of whet's errors."""


class LoadError(Error):
    """The file is not a library that this package can use on this machine."""


class InputError(Error, ValueError):
    """The inputs have the wrong names, types or shapes."""


class SizeError(InputError):
    """A run-time size is outside its range, or the sizes do not meet the model's conditions."""


class IndexOutOfRangeError(InputError):
    """An input holds an index outside its table, such as a token beyond the vocabulary."""


class UnsupportedCpuError(Error):
    """This processor can run none of the library's targets."""


class GpuError(Error):
    """The library is for a GPU, which is missing or has failed."""
