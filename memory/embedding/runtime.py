"""How models run: a device's fast number type, and the settings their libraries read on import.

Import this module before torch, transformers or onnxruntime. It imports none of them until it is used.
"""

from __future__ import annotations

import os
import threading
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pathlib import Path

    import torch

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
# Decoders, the embedders and the model server share the cores, so an idle thread must sleep, not spin.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

_METAL = threading.RLock()
# transformers patches torch's global state while it builds a model, and its lazy imports race too.
LOADING = threading.RLock()


def fast_dtype(device: str) -> torch.dtype:
    """Sixteen bits only where the hardware computes in them: emulation is slower than float32."""
    import torch

    if device == "cpu":
        return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    if device == "mps":
        return torch.float16
    with torch.cuda.device(device):
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16


def device_turn(device: str) -> AbstractContextManager[object]:
    """Hold this around work on the device: Metal, unlike CUDA and the CPU, takes one thread at a time."""
    return _METAL if device == "mps" else nullcontext()


def load_weights(auto_class: Any, folder: Path, dtype: torch.dtype | str, device: str) -> Any:
    """Load a transformers model for inference.

    On the CPU, with the checkpoint's own dtype ("auto"), weights stay mapped from their file, so those
    that an int8 graph replaces never take memory.
    """
    from transformers.utils import logging

    logging.disable_progress_bar()
    with LOADING, device_turn(device):
        return auto_class.from_pretrained(folder, dtype=dtype).requires_grad_(False).to(device)
