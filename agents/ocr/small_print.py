"""RapidOCR's recogniser made quick for the small, crisp print of a screen: lower, and in 8 bits."""

from collections.abc import Iterator
from importlib.resources import files
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from cv2.typing import MatLike

import memory.embedding.runtime  # noqa: F401  (switches ONNX Runtime's telemetry off)
from agents.ocr.ink import stroke_count, underscores
from agents.ocr.lines import grey

HEIGHT_PX = 32  # the model was made for 48, to which small print would only be enlarged
# The model gives one character for each 8 px, and needs a blank between two that are the same.
# So a line is widened, and by more where its strokes are close.
STRETCH, COLUMN_PX, STROKE_PX = 1.25, 8, 12
LEAST_CHANNELS = 96
# Without VNNI, AVX2 adds pairs of products in 16 bits, which weights this small cannot overflow.
WEIGHT_PEAK = 64
NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # from the full-width forms of Chinese
_MICROSOFT = "com.microsoft"


class SmallPrintRecogniser:
    def __init__(self) -> None:
        import onnx
        import onnxruntime

        path = files("rapidocr") / "models" / "PP-OCRv6_rec_small.onnx"
        model = onnx.load_from_string(path.read_bytes())
        listed = next(entry.value for entry in model.metadata_props if entry.key == "character")
        self._characters = ["", *listed.splitlines(), " "]
        _lower(model.graph)
        _round_weights(model)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )

    def read(self, crop: MatLike) -> tuple[str, list[float]]:
        """The text, and how sure the model is of each character that it saw, spaces aside."""
        shades, width_px = grey(crop), HEIGHT_PX * crop.shape[1] / crop.shape[0]
        width_px = min(max(STRETCH * width_px, STROKE_PX * stroke_count(shades)), 2 * width_px)
        columns = max(4, round(width_px / COLUMN_PX))
        pixels = cv2.resize(crop, (columns * COLUMN_PX, HEIGHT_PX), interpolation=cv2.INTER_CUBIC)
        batch = pixels.transpose(2, 0, 1)[np.newaxis].astype(np.float32) / 127.5 - 1
        odds = self._session.run(None, {"x": batch})[0][0]
        best = odds.argmax(axis=1)
        starts = np.flatnonzero((best != 0) & (np.diff(best, prepend=0) != 0))
        places_px = (starts + 0.5) * crop.shape[1] / columns
        read = [(float(x), self._characters[at]) for x, at in zip(places_px, best[starts], strict=True)]
        text = "".join(characters for _, characters in _with_underscores(read, shades))
        if not any(character.isalpha() and not character.isascii() for character in text):
            text = text.translate(NARROW)
        marks = starts[best[starts] != len(self._characters) - 1]
        return " ".join(text.split()), odds[marks, best[marks]].tolist()


def _with_underscores(read: list[tuple[float, str]], pixels: MatLike) -> list[tuple[float, str]]:
    """Characters with their places, with the runs of underscores as the pixels show them."""
    steps_px = [b - a for (a, one), (b, other) in pairwise(read) if one.isalnum() and other.isalnum()]
    if len(steps_px) < 2:
        return read
    pitch_px = float(np.mean([step for step in steps_px if step <= 1.6 * np.median(steps_px)]))
    for left, right, count in underscores(pixels, pitch_px):
        reach_px = {"_": pitch_px / 2, " ": 0.0}
        read = [
            (x, c) for x, c in read if c not in reach_px or not left - reach_px[c] <= x <= right + reach_px[c]
        ]
        read.append(((left + right) / 2, "_" * count))
    return sorted(read)


def _lower(graph: Any) -> None:
    """Only the pooling that turns the rows into one depends on the height."""
    graph.input[0].type.tensor_type.shape.dim[2].dim_value = HEIGHT_PX
    del graph.value_info[:]
    (pooling,) = (node for node in graph.node if node.op_type == "AveragePool")
    for attribute in pooling.attribute:
        if attribute.name in ("kernel_shape", "strides"):
            attribute.ints[0] = HEIGHT_PX // 16


def _round_weights(model: Any) -> None:
    """Most of the work is in wide 1x1 convolutions. As products of matrices, they run in 8 bits."""
    from onnx import helper, numpy_helper

    graph = model.graph
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    pooled = {node.output[0] for node in graph.node if node.op_type == "ReduceMean"}

    def product(source: str, matrix: Any, result: str) -> Any:
        scale = np.abs(matrix).max(axis=0).clip(1e-12) / WEIGHT_PEAK
        constants = {f"{result}.weight": (matrix / scale).round().astype(np.int8), f"{result}.scale": scale}
        graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in constants.items())
        return helper.make_node("DynamicQuantizeMatMul", [source, *constants], [result], domain=_MICROSOFT)

    def rewritten(node: Any) -> Iterator[Any]:
        source, result = node.input[0], node.output[0]
        weight = weights.get(node.input[1]) if node.op_type in ("Conv", "MatMul") else None
        if weight is None or source in pooled:
            yield node
        elif (
            weight.ndim == 2 and weight.shape[1] > 1000
        ):  # the last layer, which has a column for each character
            yield product(source, weight, result)
        elif weight.shape[2:] == (1, 1) and min(weight.shape[:2]) >= LEAST_CHANNELS and _doubles(weight):
            yield helper.make_node("Transpose", [source], [f"{result}.in"], perm=[0, 2, 3, 1])
            yield product(f"{result}.in", weight[:, :, 0, 0].T, f"{result}.out")
            yield helper.make_node("Transpose", [f"{result}.out"], [result], perm=[0, 3, 1, 2])
        else:
            yield node

    nodes = [new for node in graph.node for new in rewritten(node)]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer))
    model.opset_import.append(helper.make_opsetid(_MICROSOFT, 1))


def _doubles(weight: Any) -> bool:
    """True of the layers that mix channels in each block, which at most double or halve their number."""
    return bool(max(weight.shape[:2]) <= 2 * min(weight.shape[:2]))
