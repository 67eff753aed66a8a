"""The layers of a SigLIP tower in int8. SmolVLM's vision tower has the same layers."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from transformers.modeling_outputs import BaseModelOutput

from memory.embedding.int8_graph import Graph, open_graph


def supports(config: Any) -> bool:
    return bool(config.hidden_act == "gelu_pytorch_tanh")


class Int8Encoder(torch.nn.Module):
    """Stands in for a tower's `encoder`, on inputs without padding masks.

    `load_tower` is called only to build the graph. It loads a copy of its own, whose memory is then freed.
    """

    def __init__(self, folder: Path, part: str, load_tower: Callable[[], Any], threads: int) -> None:
        super().__init__()
        self._session = open_graph(folder, part, lambda graph: _build(graph, load_tower()), threads)

    def forward(self, inputs_embeds: torch.Tensor, **_: Any) -> BaseModelOutput:
        rows = [self._session.run(None, {"x": row[None].numpy()})[0] for row in inputs_embeds]
        hidden: Any = torch.cat([torch.from_numpy(row) for row in rows])
        return BaseModelOutput(last_hidden_state=hidden)


def _build(graph: Graph, tower: Any) -> None:
    def normalise(x: str, norm: torch.nn.LayerNorm) -> str:
        return graph.op("LayerNormalization", x, norm.weight, norm.bias, epsilon=norm.eps)

    x = graph.input("x", [1, "tokens", tower.config.hidden_size])
    for layer in tower.encoder.layers:
        attention = layer.self_attn
        projections = attention.q_proj, attention.k_proj, attention.v_proj
        query, key, value = graph.linears(normalise(x, layer.layer_norm1), *projections)
        mixed = graph.fused("MultiHeadAttention", query, key, value, num_heads=attention.num_heads)
        x = graph.op("Add", x, *graph.linears(mixed, attention.out_proj))
        wide = graph.fused("FastGelu", *graph.linears(normalise(x, layer.layer_norm2), layer.mlp.fc1))
        x = graph.op("Add", x, *graph.linears(wide, layer.mlp.fc2))
    graph.output(x)
