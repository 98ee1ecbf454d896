"""Runs the keyword spotter on a file of raw int8 features, and prints each class's probability.

whet compile examples/kws.json -o kws.so
python3 examples/python/classify.py kws.so FILE
"""

import sys

import numpy as np
import whet

SHAPE = (1, 49, 10, 1)


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit("usage: classify.py LIBRARY FILE")
    model = whet.load(sys.argv[1])
    features = np.fromfile(sys.argv[2], np.int8)
    if features.size != np.prod(SHAPE):
        sys.exit(f"{sys.argv[2]} must have {np.prod(SHAPE)} bytes")

    [scores] = model.run({"features": features.reshape(SHAPE)}).values()

    quantization = model.outputs[0].quantization
    assert quantization is not None
    for index, score in enumerate(scores.ravel().tolist()):
        print(f"{index} {quantization.scales[0] * (score - quantization.zero_points[0]):.4f}")


if __name__ == "__main__":
    main()
