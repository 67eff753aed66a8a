"""Choose a device for each model: one that torch can compute on, and that has room for it."""

import logging
import math
import os
import re
from pathlib import Path

from memory.embedding import runtime
from memory.embedding.model_files import ModelUnavailableError

log = logging.getLogger(__name__)

SETTING = "GOPZOOM_DEVICE"
DEVICE_NAMES = r"auto|cpu|mps|cuda(:\d+)?"
GIB = 1 << 30


class DeviceError(ModelUnavailableError):
    """The device that the setting names cannot be used."""


def choose_device(name: str, needed_bytes: int) -> str:
    """The first GPU that will do for the model of this name, or else the CPU. The choice is logged."""
    device, faults = find_device(needed_bytes)
    if faults and device == "cpu":
        log.warning("%s runs on the CPU: %s.", name, "; ".join(faults))
    else:
        log.info("%s runs on %s%s.", name, device, "".join(f"; {fault}" for fault in faults))
    return device


def find_device(needed_bytes: int) -> tuple[str, list[str]]:
    """The device, and why each one before it was passed over. One that the setting names needs no room."""
    wanted = os.environ.get(SETTING, "").strip().lower() or "auto"
    if not re.fullmatch(DEVICE_NAMES, wanted):
        raise DeviceError(f"{SETTING} is {wanted!r}. Give auto, cpu, mps, cuda, or one card as in cuda:1.")
    if wanted == "cpu":
        return "cpu", []
    gpus, faults = _gpus(), list[str]()
    for gpu in gpus:
        if wanted in ("auto", gpu, gpu.partition(":")[0]):
            if not (fault := _fault(gpu, needed_bytes if wanted == "auto" else 0)):
                return gpu, faults
            faults.append(f"{gpu} {fault}")
    if wanted != "auto":
        cause = "; ".join(faults) or f"torch finds {', '.join(gpus) or 'no GPU'}"
        raise DeviceError(f"{SETTING} is {wanted}, but {cause}. Name another device, or unset it.")
    return "cpu", faults


def parameter_count(folder: Path) -> int:
    """From the headers of a model's files. Pickled weights have none, and are taken to be of 16 bits."""
    from safetensors import SafetensorError, safe_open

    count = 0
    for path in folder.glob("*.safetensors"):
        try:
            with safe_open(path, "pt") as file:
                count += sum(math.prod(file.get_slice(key).get_shape()) for key in file.keys())  # noqa: SIM118
        except SafetensorError as error:
            raise ModelUnavailableError(f"{path} is damaged ({error}). Download it again.") from None
    return count or sum(path.stat().st_size for path in folder.glob("pytorch_model*.bin")) // 2


def _gpus() -> list[str]:
    import torch

    cards = range(torch.cuda.device_count() if torch.cuda.is_available() else 0)
    return [f"cuda:{index}" for index in cards] + ["mps"] * torch.backends.mps.is_available()


def _fault(gpu: str, needed_bytes: int) -> str | None:
    try:
        free_bytes = _free_bytes(gpu)
        if needed_bytes > free_bytes:
            return f"has {free_bytes / GIB:.1f} GiB free, and {needed_bytes / GIB:.1f} are needed"
        with runtime.device_turn(gpu):
            _try_out(gpu, needed_bytes)
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        return f"cannot be used ({cause})"
    return None


def _free_bytes(gpu: str) -> int:
    import torch

    if gpu == "mps":
        return torch.mps.recommended_max_memory() - torch.mps.driver_allocated_memory()
    return torch.cuda.mem_get_info(gpu)[0]


def _try_out(gpu: str, needed_bytes: int) -> None:
    """A card for which torch has no kernels is still "available", and fails at its first sum."""
    import torch

    torch.ones(2, device=gpu).sum().item()
    if gpu != "mps":  # torch keeps what it frees, so the room stays ours while other processes load
        torch.empty(needed_bytes, dtype=torch.uint8, device=gpu)
