"""Runs the keyword spotter on a file of raw int8 features, and prints each class's probability.

whet compile examples/kws.json -o kws.so
python3 examples/python/classify.py kws.so FILE
"""

import ctypes
import mmap
import sys
from pathlib import Path

# As in kws.h.
INPUT_BYTES = 490
OUTPUT_ELEMENTS = 12
OUTPUT_SCALE = 1 / 256
OUTPUT_ZERO_POINT = -128


def classify(library: ctypes.CDLL, features: bytes) -> list[float]:
    library.kws_workspace_size.restype = ctypes.c_size_t
    # Mapped memory starts on a page, so it has the 64 bytes of alignment that a workspace needs.
    workspace = ctypes.c_char.from_buffer(mmap.mmap(-1, library.kws_workspace_size()))
    scores = (ctypes.c_int8 * OUTPUT_ELEMENTS)()
    inputs = (ctypes.c_char_p * 1)(features)
    outputs = (ctypes.c_void_p * 1)(ctypes.addressof(scores))
    status = library.kws_run(inputs, outputs, ctypes.byref(workspace))
    if status != 0:
        raise RuntimeError(f"the model failed with status {status}")
    return [OUTPUT_SCALE * (score - OUTPUT_ZERO_POINT) for score in scores]


def main() -> None:
    features = Path(sys.argv[2]).read_bytes() if len(sys.argv) == 3 else b""
    if len(features) != INPUT_BYTES:
        sys.exit(f"usage: classify.py LIBRARY FILE, where the file has {INPUT_BYTES} bytes")
    library = ctypes.CDLL(str(Path(sys.argv[1]).resolve()))
    for index, probability in enumerate(classify(library, features)):
        print(f"{index} {probability:.4f}")


if __name__ == "__main__":
    main()
