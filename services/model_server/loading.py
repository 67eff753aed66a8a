"""Load a model onto the fastest path that its architecture and this machine allow."""

from pathlib import Path
from typing import Any

from memory.embedding import int8_tower, runtime
from memory.embedding.devices import GIB, parameter_count

# isort: split
import torch
from transformers import (
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoProcessor,
    AutoTokenizer,
)

from agents.llm.adapter import Adapter
from services.model_server import int8_llama
from services.model_server.caching_model import CachingModel
from services.model_server.chat_model import ChatModel
from services.model_server.decoders import Decoder, TorchDecoder
from services.model_server.frames import FrameEncoder
from services.model_server.plain_model import PlainModel

# Architectures whose state is one key and one value for each position, layer and head.
_CACHING = {"smolvlm", "idefics3", "llama", "qwen2", "qwen3"}
_WORKING_BYTES = 3 * GIB // 2  # for activations, and the caches of prefixes and frames


def serving_bytes(folder: Path, context_tokens: int) -> int:
    """What a model takes of a GPU: its weights and a context's states in 16 bits, and room to work."""
    layers = AutoConfig.from_pretrained(folder).get_text_config().per_layer_config
    states = 2 * context_tokens * sum(map(_key_width, layers))
    return 2 * (parameter_count(folder) + states) + _WORKING_BYTES


def _key_width(layer: Any) -> int:
    if not (heads := getattr(layer, "num_attention_heads", None)):
        return 0
    head_width = getattr(layer, "head_dim", None) or layer.hidden_size // heads
    return int(head_width * (getattr(layer, "num_key_value_heads", None) or heads))


def load_chat_model(
    folder: Path, context_tokens: int, device: str, lora: Path | None = None, base: ChatModel | None = None
) -> ChatModel:
    """A LoRA is merged into a copy of the language model, which shares the frame features of its `base`."""
    config = AutoConfig.from_pretrained(folder)
    sees = type(config) in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
    processor = (AutoProcessor if sees else AutoTokenizer).from_pretrained(folder)
    caching = config.model_type in _CACHING
    int8 = caching and device == "cpu" and int8_llama.supports(config.get_text_config())
    int8 = int8 and (not sees or int8_tower.supports(config.vision_config))

    def load() -> Any:
        auto_class = AutoModelForImageTextToText if sees else AutoModelForCausalLM
        return runtime.load_weights(
            auto_class, folder, "auto" if int8 else runtime.fast_dtype(device), device
        )

    def load_tuned() -> Any:
        if not lora:
            return load()
        from peft import PeftModel

        # Sixteen bits would round much of a LoRA away before int8 does.
        network = load().float() if int8 else load()
        return (
            PeftModel.from_pretrained(network, lora, torch_device="cpu")
            .merge_and_unload()
            .requires_grad_(False)
        )

    network = load() if int8 else load_tuned()
    if not caching:
        return PlainModel(network, processor, context_tokens)
    variant = f"-{Adapter.open(lora).name}" if lora else ""
    decoder: Decoder = (
        int8_llama.Int8Llama(network, processor, folder, variant, load_tuned, context_tokens)
        if int8
        else TorchDecoder(network)
    )
    if isinstance(base, CachingModel):
        return CachingModel(network, processor, context_tokens, decoder, base.frames)
    if sees and int8:
        network.model.vision_model.encoder = int8_tower.Int8Encoder(
            folder, "vision", lambda: load().model.vision_model, torch.get_num_threads()
        )
        network.model.vision_model.float()
        network.model.connector.float()
    frames = FrameEncoder(network.model, processor) if sees else None
    return CachingModel(network, processor, context_tokens, decoder, frames)
