"""A Llama-style language model in int8, for CPUs.

Building the graph runs one sample prompt in float32. That shows which channels are loud, and gives the exact
keys and values of the token that opens every prompt. Heads rest most of their attention on that token, and
its activations are too extreme for int8, so an error in it would shift every later one.
"""

import copy
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnx import TensorProto
from transformers import DynamicCache

from memory.embedding.int8_graph import Graph, attachment, open_graph
from services.model_server.decoders import Decoder
from services.model_server.sampling import Logits

_LAYERS_IN_MEMORY = 6
_SAMPLE_TEXT = (
    "At 01:25 a ferry leaves the harbour in heavy rain, and two passengers fold up a map. "
    "Is it daytime? Yes. Which comes first?\nA. the storm\nB. the 7 o'clock news\nAnswer: B\n"
    '{"summary": "Nobody knew why prices had risen by 38%", "certain": false}'
)


def supports(config: Any) -> bool:
    fixed_rope = config.model_type == "llama" and config.rope_parameters["rope_type"] in {"default", "llama3"}
    return bool(fixed_rope and config.hidden_act == "silu" and config.head_dim % 16 == 0)


class Int8Llama(Decoder):
    def __init__(
        self,
        network: Any,
        processor: Any,
        folder: Path,
        variant: str,
        load_copy: Callable[[], Any],
        context_tokens: int,
    ) -> None:
        """`load_copy` is called only to build the graph, so that the weights it reads are then freed.

        `variant` names what has been merged into that copy, if anything.
        """
        super().__init__(network.get_decoder(), torch.float32)
        layers = _float_layers(load_copy, len(self.empty_states))
        self._session = open_graph(
            folder,
            f"llama-{context_tokens}{variant}",
            lambda graph: _build(graph, network, layers, _sample_prompt(processor), context_tokens),
            torch.get_num_threads(),
        )
        self._logits_name = self._session.get_outputs()[-1].name
        self._opening_row = attachment(self._session, "opening_row")
        self._opening_states = attachment(self._session, "opening_states")

    def extend(self, rows: torch.Tensor, states: torch.Tensor, known: int) -> Logits:
        total = known + len(rows)
        if known == 0 and total > 1 and rows[0].equal(self._opening_row):
            states[..., 0, :] = self._opening_states.view_as(states[..., 0, :])
            rows = rows[1:]
        binding = self._session.io_binding()
        binding.bind_output(self._logits_name)
        binding.bind_cpu_input("x", rows[None].numpy())
        binding.bind_cpu_input("last", np.array([total - 1], np.int32))
        binding.bind_cpu_input("total", np.array([total], np.int32))
        # Given the same memory as past and present, attention appends to it in place.
        for index, part in enumerate(states.flatten(0, 1)):
            memory = "cpu", 0, np.float32, part.shape, part.data_ptr()
            binding.bind_input(f"past_{index}", *memory)
            binding.bind_output(f"present_{index}", *memory)
        self._session.run_with_iobinding(binding)
        logits: Logits = binding.get_outputs()[0].numpy()[0, 0].copy()
        return logits


def _sample_prompt(processor: Any) -> torch.Tensor:
    tokenizer = getattr(processor, "tokenizer", processor)
    content = _SAMPLE_TEXT if tokenizer is processor else [{"type": "text", "text": _SAMPLE_TEXT}]
    text = processor.apply_chat_template([{"role": "user", "content": content}], tokenize=False)
    return torch.tensor([tokenizer.encode(text, add_special_tokens=False)])


def _float_layers(load_copy: Callable[[], Any], count: int) -> Iterator[Any]:
    """Each layer in float32. A fresh copy of the model for every few lets go of the weights read so far."""
    for start in range(0, count, _LAYERS_IN_MEMORY):
        for layer in load_copy().get_decoder().layers[start : start + _LAYERS_IN_MEMORY]:
            yield copy.deepcopy(layer).float()


def _build(
    graph: Graph, network: Any, layers: Iterator[Any], prompt: torch.Tensor, context_tokens: int
) -> None:
    body = network.get_decoder()
    config = body.config
    samples: dict[Any, torch.Tensor] = {}

    def normalise(x: str, norm: Any) -> str:
        return graph.op("SimplifiedLayerNormalization", x, norm.weight, epsilon=norm.variance_epsilon)

    def linears(x: str, *parts: torch.nn.Linear) -> list[str]:
        return graph.linears(x, *parts, sample=samples[parts[0]])

    hidden, cache = body.embed_tokens(prompt).float(), DynamicCache()
    graph.attach("opening_row", hidden[0, 0])
    angles = body.rotary_emb(hidden, torch.arange(prompt.shape[1])[None])
    mask = torch.full((prompt.shape[1],) * 2, -torch.inf).triu(1)[None, None]

    x = graph.input("x", [1, "tokens", config.hidden_size])
    lengths = [graph.input(name, [1], TensorProto.INT32) for name in ("last", "total")]
    tables = body.rotary_emb(hidden, torch.arange(context_tokens)[None])
    rope = [graph.constant(table[0, :, : config.head_dim // 2]) for table in tables]
    heads = {"num_heads": config.num_attention_heads, "kv_num_heads": config.num_key_value_heads}
    state_shape = [1, config.num_key_value_heads, "capacity", config.head_dim]

    for number, layer in enumerate(layers):
        samples.clear()
        for part in layer.modules():
            if isinstance(part, torch.nn.Linear):
                part.register_forward_pre_hook(lambda part, inputs: samples.update({part: inputs[0][0, 1:]}))
        hidden = layer(hidden, attention_mask=mask, position_embeddings=angles, cache=cache)

        attention, mlp = layer.self_attn, layer.mlp
        past = [graph.input(f"past_{2 * number + half}", state_shape) for half in (0, 1)]
        present = [f"present_{2 * number + half}" for half in (0, 1)]
        qkv = linears(
            normalise(x, layer.input_layernorm), attention.q_proj, attention.k_proj, attention.v_proj
        )
        mixed = graph.fused(
            "GroupQueryAttention", *qkv, *past, *lengths, *rope, also=present, do_rotary=1, **heads
        )
        for name in present:
            graph.output(name)
        if number == config.num_hidden_layers - 1:  # Nothing reads the other positions from here on.
            x, mixed = graph.last_token(x), graph.last_token(mixed)
        x = graph.op("Add", x, *linears(mixed, attention.o_proj))
        gate, up = linears(normalise(x, layer.post_attention_layernorm), mlp.gate_proj, mlp.up_proj)
        wide = graph.op("Mul", graph.fused("QuickGelu", gate, alpha=1.0), up)  # With alpha 1, this is SiLU.
        x = graph.op("Add", x, *linears(wide, mlp.down_proj))

    head = network.get_output_embeddings()
    graph.output(*graph.linears(normalise(x, body.norm), head, sample=body.norm(hidden[0, 1:])))
    filled: Any = cache.layers
    states = [torch.stack([each.keys, each.values])[..., 0, :] for each in filled]
    graph.attach("opening_states", torch.stack(states))
