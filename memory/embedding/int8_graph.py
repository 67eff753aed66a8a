"""Build, cache and open the ONNX Runtime graphs that run transformer layers in int8 on a CPU.

Plain int8 ruins these models, because a few channels are hundreds of times larger than the rest and take
the whole range. So each linear layer first turns its input by a Hadamard matrix, which spreads an outlier
over its neighbours, and its weights by the same matrix, which leaves the product unchanged. Each token then
gets a scale of its own. No token's rounding depends on another's.
"""

import base64
import hashlib
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import memory.embedding.runtime  # noqa: F401  (switches ONNX Runtime's telemetry off)

# isort: split
import numpy as np
import onnx
import onnxruntime
import torch
from filelock import FileLock
from huggingface_hub import cached_assets_path
from onnx import helper, numpy_helper
from scipy.linalg import hadamard

FORMAT_VERSION = 2  # Raise it whenever the graphs change, so that cached ones are built again.
_ROTATION_WIDTH = 64
# Without VNNI, AVX2 adds pairs of products in 16 bits. Rotated weights this small almost never overflow them.
_WEIGHT_PEAK = 95
_PAGE_BYTES = 65536
_MICROSOFT = "com.microsoft"


class Graph:
    """An ONNX graph over one sequence, (1, tokens, width), whose weights go to disk as they are added."""

    def __init__(self, weights: BinaryIO) -> None:
        self._weights = weights
        self._graph = onnx.GraphProto(name="int8")
        self._attached: dict[str, str] = {}

    def input(self, name: str, shape: Sequence[int | str], kind: int = onnx.TensorProto.FLOAT) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def output(self, name: str) -> None:
        self._graph.output.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None))

    def op(self, kind: str, *inputs: Any, also: Sequence[str] = (), **attributes: Any) -> str:
        """Add a node and name its first output. An input is the name of a value, or a constant."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        result = f"{kind}_{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(kind, names, [result, *also], **attributes))
        return result

    def fused(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add one of ONNX Runtime's own operators."""
        return self.op(kind, *inputs, domain=_MICROSOFT, **attributes)

    def constant(self, value: Any) -> str:
        if isinstance(value, torch.Tensor):
            value = (value.float() if value.is_floating_point() else value).contiguous().numpy()
        array = np.asarray(value)
        name = f"constant_{len(self._graph.initializer)}"
        if array.nbytes < _PAGE_BYTES:
            self._graph.initializer.append(numpy_helper.from_array(array, name))
            return name
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = self._graph.initializer.add(name=name, dims=array.shape, data_type=kind)
        tensor.data_location = onnx.TensorProto.EXTERNAL
        offset = self._weights.seek(-self._weights.tell() % _PAGE_BYTES, 1)
        for key, entry in {"location": "weights", "offset": offset, "length": array.nbytes}.items():
            tensor.external_data.add(key=key, value=str(entry))
        self._weights.write(array.data)
        return name

    def linears(self, x: str, *layers: torch.nn.Linear, sample: torch.Tensor | None = None) -> list[str]:
        """Apply each of the layers to the same input, which is rotated and rounded once.

        Given `sample` inputs, loud channels are first turned down, and their weights up to match.
        """
        width = layers[0].in_features
        gain = torch.ones(width)
        if sample is not None:
            columns = torch.cat([_loudness(layer.weight)[None] for layer in layers]).norm(dim=0)
            gain = (columns / _loudness(sample)).sqrt()
            x = self.op("Mul", x, gain)
        rotation = _rotation(np.gcd(width, _ROTATION_WIDTH))
        blocks = self.op("MatMul", self.op("Reshape", x, [-1, len(rotation)]), rotation)
        turned = self.op("Reshape", blocks, [1, -1, width])
        lowest = self.op("Neg", self.op("ReduceMin", turned, [2]))
        peak = self.op("Max", self.op("ReduceMax", turned, [2]), lowest, np.float32(1e-20))
        step, zero = np.float32(1 / 127), np.uint8(128)
        rounded = self.op("QuantizeLinear", self.op("Div", turned, peak), step, zero)
        results = []
        for layer in layers:
            weight = ((layer.weight / gain).reshape(-1, len(rotation)) @ rotation).reshape(-1, width)
            scale = weight.abs().amax(1).clamp(min=1e-20) / _WEIGHT_PEAK
            weight = weight.div_(scale[:, None]).round_().to(torch.int8).T
            y = self.op("Mul", self.fused("MatMulIntegerToFloat", rounded, weight, step, scale, zero), peak)
            results.append(y if layer.bias is None else self.op("Add", y, layer.bias))
        return results

    def last_token(self, x: str) -> str:
        return self.op("Gather", x, [-1], axis=1)

    def attach(self, name: str, value: torch.Tensor) -> None:
        """Store a tensor beside the graph, for `attachment` to read."""
        self._attached[name] = base64.b64encode(value.float().numpy().tobytes()).decode()

    def serialise(self) -> bytes:
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(_MICROSOFT, 1)]
        model = helper.make_model(self._graph, opset_imports=opsets, ir_version=10)
        helper.set_model_props(model, self._attached)
        return bytes(model.SerializeToString())


def open_graph(folder: Path, part: str, build: Callable[[Graph], None], threads: int) -> Any:
    """Open a session on a part of the model in `folder`. The first process to need it builds it."""
    files = [(str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in _sources(folder)]
    digest = hashlib.sha256(repr((FORMAT_VERSION, files)).encode()).hexdigest()[:16]
    built = cached_assets_path("gopzoom", "int8", digest) / part
    with FileLock(built.with_suffix(".lock")):
        if not built.exists():
            draft = built.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            with (draft / "weights").open("wb") as weights:
                build(graph := Graph(weights))
            (draft / "graph.onnx").write_bytes(graph.serialise())
            draft.rename(built)

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # It would keep one plan for every sequence length.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # Spin just long enough to bridge two operators, and not at all between runs.
    options.add_session_config_entry("session.intra_op.spin_duration_us", "100")
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(built / "graph.onnx", options, providers=["CPUExecutionProvider"])


def attachment(session: Any, name: str) -> torch.Tensor:
    """A tensor that was attached to the session's graph, flattened."""
    data = base64.b64decode(session.get_modelmeta().custom_metadata_map[name])
    return torch.frombuffer(bytearray(data), dtype=torch.float32)


def _loudness(rows: torch.Tensor) -> torch.Tensor:
    """Each channel's size, with a floor: one that is silent in a small sample may not be so elsewhere."""
    sizes = torch.linalg.vector_norm(rows, dim=0, dtype=torch.float32)
    return torch.hypot(sizes, sizes.mean() / 2)


def _sources(folder: Path) -> list[Path]:
    return sorted(file for file in folder.iterdir() if file.suffix in {".safetensors", ".bin"})


def _rotation(width: int) -> torch.Tensor:
    """A Hadamard matrix with fixed random signs, without which a common offset would become an outlier."""
    signs = np.random.default_rng(0).choice([-1, 1], (width, 1))
    return torch.from_numpy(signs * hadamard(width) / np.sqrt(width)).float()
