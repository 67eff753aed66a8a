"""The examples of one training step, laid out by the code that will serve them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from agents.llm.prompt import Prompt
from agents.roles.motion_tokens import TOKENS
from motion.records import Block
from services.model_server.plain_model import PlainModel, given_rows
from services.model_server.protocol import ChatRequest


@dataclass(frozen=True)
class Example:
    prompt: Prompt
    answer: str
    blocks: Sequence[Block] = ()
    """One for each `MotionFrame` of the prompt, whose own tokens only hold the place."""

    def request(self, *, answered: bool) -> ChatRequest:
        messages = [*self.prompt.messages(), *[{"role": "assistant", "content": self.answer}] * answered]
        return ChatRequest.model_validate(
            {"model": "", "messages": messages, "continue_final_message": answered}
        )


class Batch(ABC):
    def __init__(self) -> None:
        self.size = 0
        """In tokens."""
        self.blocks: list[Block] = []
        self.wanted: list[int] = []
        """The tokens of every answer, each followed by the end token."""

    @abstractmethod
    def add(self, example: Example) -> None: ...

    @abstractmethod
    def logits(self, network: Any, motion: torch.Tensor) -> torch.Tensor:
        """One row for each of `wanted`. `motion` holds the tokens of all `blocks`, in order."""

    def _motion_rows(self, example: Example) -> list[int]:
        self.blocks += [block for block in dict.fromkeys(example.blocks) if block not in self.blocks]
        return [self.blocks.index(block) * TOKENS + row for block in example.blocks for row in range(TOKENS)]


class PlainBatch(Batch):
    """For any model: each example goes alone through the model's own forward pass."""

    def __init__(self, model: PlainModel) -> None:
        super().__init__()
        self._model = model
        self._passes: list[tuple[Any, torch.Tensor, list[int], int]] = []

    def add(self, example: Example) -> None:
        asked = len(self._model.open(example.request(answered=False)).prompt)
        inputs, places, _ = self._model.lay_out(example.request(answered=True))
        answer = [*inputs["input_ids"][0, asked:].tolist(), self._model.tokenizer.eos_token_id]
        self._passes.append((inputs, places, self._motion_rows(example), len(answer)))
        self.size += asked + len(answer)
        self.wanted += answer

    def logits(self, network: Any, motion: torch.Tensor) -> torch.Tensor:
        found = []
        for inputs, places, rows, count in self._passes:
            with given_rows(network, places, [*motion[rows]]):
                found.append(network(**inputs, use_cache=False, logits_to_keep=count).logits[0])
        return torch.cat(found)
