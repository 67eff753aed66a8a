"""A trained adapter's folder: a LoRA in peft's layout, a manifest, and for motion a tokenizer."""

import hashlib
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Literal

from pydantic import BaseModel, PositiveInt, ValidationError

Task = Literal["motion", "grounding"]
MANIFEST, LORA, TOKENIZER = "gopzoom.json", "adapter_model.safetensors", "motion_tokenizer.safetensors"


class Manifest(BaseModel, frozen=True):
    format: Literal[1] = 1
    """Stands for the files, the tokenizer's shape, and the prompts that the adapter has learnt."""
    task: Task
    base_model: str
    frames: PositiveInt
    """The most frames in a prompt that it was trained on."""


@dataclass(frozen=True)
class Adapter:
    folder: Path
    manifest: Manifest
    name: str
    """The LoRA's model name. It follows from the weights, so a server with other weights is noticed."""

    @classmethod
    def open(cls, folder: Path) -> "Adapter":
        try:
            manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
            digest = hashlib.sha256((folder / LORA).read_bytes()).hexdigest()
            if manifest.task == "motion":
                (folder / TOKENIZER).stat()
        except OSError as error:
            raise ValueError(
                f"{error.filename} cannot be read. Name the --out folder of a finished `gopzoom train`"
            ) from None
        except ValidationError:
            raise ValueError(
                f"{folder / MANIFEST} is damaged or from a newer gopzoom. Upgrade, or train again"
            ) from None
        return cls(folder, manifest, f"{manifest.task}-{digest[:8]}")

    def refusal(self, model: str) -> str | None:
        """Why it does not suit this model, if it does not."""
        base = self.manifest.base_model
        if _same_model(base, model):
            return None
        return (
            f"The adapter in {self.folder} was made for {base}, not {model}. Use that model, or train again"
        )


def _same_model(first: str, second: str) -> bool:
    """A hub name is `owner/model`. A folder or a server's alias has no owner, so its last part decides."""
    paths = [PurePath(name.casefold()) for name in (first, second)]
    on_hub = all(len(path.parts) == 2 and not path.is_absolute() for path in paths)
    return paths[0] == paths[1] if on_hub else paths[0].name == paths[1].name
