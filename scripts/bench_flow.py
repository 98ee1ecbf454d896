"""Races recurrent layers and the operators that end a detector, on models that are made here.

Takes the flags of scripts/benchmark, and no model.
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import benchmark
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

STEPS = 50
UNITS = 128
LAYERS = 2
BOXES = 8400  # As many as YOLO proposes for an image of 640 x 640.


def model_of(nodes: list[Any], inputs: dict[str, list[int]], constants: dict[str, Any]) -> Any:
    """The last node's results are its outputs."""
    graph = helper.make_graph(
        nodes,
        "model",
        [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in nodes[-1].output],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return onnx.shape_inference.infer_shapes(model)


def recurrent(kind: str, gates: int, **attributes: int) -> Any:
    """Bidirectional layers, as PyTorch exports them."""
    random = np.random.default_rng(0)
    nodes = []
    constants: dict[str, Any] = {"shape": np.array([0, 0, -1])}
    for layer in range(LAYERS):
        width = UNITS if layer == 0 else 2 * UNITS
        shapes = {
            "w": (gates * UNITS, width),
            "r": (gates * UNITS, UNITS),
            "b": (2 * gates * UNITS,),
        }
        for name, shape in shapes.items():
            weights = random.uniform(-1, 1, (2, *shape)) / np.sqrt(UNITS)
            constants[f"{name}{layer}"] = weights.astype(np.float32)
        operands = [f"{name}{layer}" for name in ("x", *shapes)]
        settings = {"hidden_size": UNITS, "direction": "bidirectional", **attributes}
        nodes += [
            helper.make_node(kind, operands, [f"y{layer}"], **settings),
            helper.make_node("Transpose", [f"y{layer}"], [f"t{layer}"], perm=[0, 2, 1, 3]),
            helper.make_node("Reshape", [f"t{layer}", "shape"], [f"x{layer + 1}"]),
        ]
    return model_of(nodes, {"x0": [STEPS, 1, UNITS]}, constants)


def top_k() -> Any:
    node = helper.make_node("TopK", ["x", "k"], ["values", "indices"])
    return model_of([node], {"x": [1, BOXES]}, {"k": np.array([100])})


def suppression(most_kept: int, least_score: float) -> Any:
    constants = {
        "most": np.array([most_kept]),
        "overlap": np.array([0.45], np.float32),
        "score": np.array([least_score], np.float32),
    }
    node = helper.make_node("NonMaxSuppression", ["boxes", "scores", *constants], ["kept"])
    return model_of([node], {"boxes": [1, BOXES, 4], "scores": [1, 1, BOXES]}, constants)


def main() -> int:
    models = {
        "lstm": recurrent("LSTM", 4),
        "gru": recurrent("GRU", 3, linear_before_reset=1),
        "top_100": top_k(),
        "nms_of_few": suppression(100, 0.98),
        "nms_of_many": suppression(300, 0.25),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, model in models.items():
            onnx.save(model, Path(folder) / f"{name}.onnx")
            sys.argv.append(f"{folder}/{name}.onnx")
        return benchmark.main()


if __name__ == "__main__":
    sys.exit(main())
