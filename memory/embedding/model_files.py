"""Find a model's files: a folder as it is, or a hub name from the cache, downloaded on first use."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import memory.embedding.runtime  # noqa: F401  (switches the hub's telemetry off)

# Repositories also hold ONNX exports, pickled copies of the weights and training logs.
_NEEDED = ["*.safetensors", "*.json", "*.jinja", "*.txt", "*.model"]
_NOT_NEEDED = ["onnx/*", "openvino/*", "original/*", "runs/*", "consolidated*", "*_results.json", "trainer_*"]
_SMALL_FILES_BYTES = 50_000_000


class ModelUnavailableError(RuntimeError):
    """A model is neither a folder, nor cached, nor to be had from the hub."""


def fetch_model(model: str, on_progress: Callable[[float], None] = lambda _: None, only: str = "") -> Path:
    """Return the model's folder, holding all that is needed or `only` one file.

    A cached model needs no network. A download reports the share that is done.
    """
    if (folder := Path(model).expanduser()).is_dir():
        return folder

    from huggingface_hub import snapshot_download
    from tqdm import tqdm

    class Progress(tqdm):  # type: ignore[misc, type-arg, unused-ignore]
        """Shows one bar, of bytes written, out of the three that the hub opens."""

        def __init__(self, *args: Any, **options: Any) -> None:
            shown = not only and str(options.get("desc")).startswith("Reconstruct")
            super().__init__(*args, **{**options, "disable": not shown, "mininterval": 1, "bar_format": None})

        def display(self, msg: str | None = None, pos: int | None = None) -> Any:
            self.desc = f"Downloading {model}"
            # The total grows as files are opened, and the small ones may finish before the weights begin.
            on_progress(self.n / max(self.total or 0, self.n, _SMALL_FILES_BYTES))
            return super().display(msg, pos)

    wanted: dict[str, Any] = {"allow_patterns": only or _NEEDED, "ignore_patterns": _NOT_NEEDED}
    try:
        with suppress(FileNotFoundError):
            folder = Path(snapshot_download(model, local_files_only=True, **wanted))
            if any(folder.glob(only or "*.safetensors")):
                return folder
        return Path(snapshot_download(model, tqdm_class=Progress, **wanted))
    except Exception as error:
        raise ModelUnavailableError(
            f"The model {model!r} is not a folder and could not be downloaded ({error}). "
            "Check the name, the network and the free disk space, or name a folder that holds the model."
        ) from error
