"""What is trained: a LoRA on the language model's attention, and for motion the tokenizer."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import save_file
from torch.nn.functional import cross_entropy
from transformers import AutoModelForImageTextToText

from agents.llm.adapter import MANIFEST, TOKENIZER, Manifest
from agents.roles.motion_tokens import MotionTokenizer
from memory.embedding import runtime
from memory.embedding.model_files import fetch_model
from services.training.batch import Batch

RANK = 16  # vLLM's default limit
LORA_RATE, TOKENIZER_RATE = 5e-4, 5e-3


class TrainableModel(torch.nn.Module):
    def __init__(self, manifest: Manifest, device: str) -> None:
        super().__init__()
        self.manifest, self.runs_on = manifest, device
        # Gradients underflow in float16.
        dtype = torch.bfloat16 if runtime.fast_dtype(device) == torch.bfloat16 else torch.float32
        network = runtime.load_weights(
            AutoModelForImageTextToText, fetch_model(manifest.base_model), dtype, device
        )
        network.name_or_path = manifest.base_model
        if device != "cpu":  # a GPU has time to spare, and a CPU memory
            network.train().gradient_checkpointing_enable({"use_reentrant": False})
            network.disable_input_require_grads()
        body = next(name for name, module in network.named_modules() if module is network.get_decoder())
        targets = rf"{re.escape(body)}\..*\.[qkvo]_proj"
        tuned = get_peft_model(network, LoraConfig(r=RANK, lora_alpha=2 * RANK, target_modules=targets))
        self._frozen: tuple[Any, ...] = (network, tuned)  # not submodules, so checkpoints leave them out
        self.lora = torch.nn.ParameterList(weight for weight in tuned.parameters() if weight.requires_grad)
        words = network.get_input_embeddings().weight
        moves = manifest.task == "motion"
        self.tokenizer = (
            MotionTokenizer(words.shape[1], float(words.std())).to(words.device) if moves else None
        )

    def to(self, *_: Any, **__: Any) -> Self:
        """It stays beside its frozen network. `Trainer` would move it to the first card, or to the CPU."""
        return self

    def optimizer(self) -> torch.optim.Optimizer:
        groups = [{"params": [*self.lora], "lr": LORA_RATE}]
        if self.tokenizer:
            groups.append({"params": [*self.tokenizer.parameters()], "lr": TOKENIZER_RATE})
        return torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.0)

    def forward(self, batch: Batch) -> dict[str, torch.Tensor]:
        """GOPAgen's equation 4: the loss is on the answers' tokens alone."""
        network, _ = self._frozen
        motion = (
            self.tokenizer(batch.blocks).flatten(0, 1) if self.tokenizer and batch.blocks else torch.empty(0)
        )
        logits = batch.logits(network, motion).float()
        return {"loss": cross_entropy(logits, torch.tensor(batch.wanted, device=logits.device)).cpu()}

    def save(self, folder: Path) -> None:
        """The manifest comes last, so that a folder is served only when it is whole."""
        _, tuned = self._frozen
        (folder / MANIFEST).unlink(missing_ok=True)
        with TemporaryDirectory(dir=folder) as draft:  # peft would also write a README
            tuned.save_pretrained(draft, save_embedding_layers=False)
            for file in Path(draft).glob("adapter_*"):
                file.replace(folder / file.name)
        if self.tokenizer:
            save_file(self.tokenizer.state_dict(), folder / TOKENIZER)
        (folder / MANIFEST).write_text(self.manifest.model_dump_json(indent=2))
