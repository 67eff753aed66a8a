"""Tiny models of the real architectures, with random weights, saved as a user's model folder would be."""

import base64
import io

import numpy as np
import pytest
from PIL import Image

from memory.embedding import int8_graph
from memory.embedding.devices import find_device

# isort: split
import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

CONTEXT_TOKENS = 1024
DEVICE, _ = find_device(0)
MARKERS = [
    "<s>",
    "</s>",
    "<image>",
    "<video>",
    "<fake_token_around_image>",
    "<global-img>",
    "<|vision_start|>",
]
TEMPLATE = (
    "{% for m in messages %}<s>{{ m.role }}:{% if m.content is string %}{{ m.content }}{% else %}"
    "{% for p in m.content %}{{ p.text if p.type == 'text' else '<image>' }}{% endfor %}{% endif %}</s>"
    "{% endfor %}{% if add_generation_prompt %}<s>assistant:{% endif %}"
)
LAYERS = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 4}
TEXT = LAYERS | {"vocab_size": 256 + len(MARKERS), "bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 1}
LANGUAGE = TEXT | {
    "num_key_value_heads": 2,
    "max_position_embeddings": CONTEXT_TOKENS,
    "initializer_range": 0.1,
}


@pytest.fixture(scope="module", autouse=True)
def graph_cache(tmp_path_factory):
    """Keeps the tiny models' int8 graphs out of the user's cache, here and in child processes."""
    folder = tmp_path_factory.mktemp("graphs")
    original = int8_graph.cached_assets_path
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_ASSETS_CACHE", str(folder))
        patch.setattr(int8_graph, "cached_assets_path", lambda *names: original(*names, assets_dir=folder))
        yield folder


def jpeg(seed, size=(80, 48)):
    blocks = np.random.default_rng(seed).integers(0, 256, (3, 4, 3), dtype=np.uint8)
    Image.fromarray(blocks).resize(size).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def user(*parts):
    """A user's message, in which bytes are images."""

    def part(each):
        if isinstance(each, str):
            return {"type": "text", "text": each}
        url = "data:image/jpeg;base64," + base64.b64encode(each).decode()
        return {"type": "image_url", "image_url": {"url": url}}

    return {"role": "user", "content": [part(each) for each in parts]}


def finish(steps):
    """What a generator returns."""
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value


def save_llama(folder):
    return _save(folder, hf.LlamaForCausalLM, hf.LlamaConfig(**LANGUAGE), _tokenizer())


def save_qwen3(folder):
    return _save(folder, hf.Qwen3ForCausalLM, hf.Qwen3Config(**LANGUAGE, head_dim=32), _tokenizer())


def save_gemma3(folder):
    config = hf.Gemma3TextConfig(**LANGUAGE, head_dim=32, sliding_window=64)
    return _save(folder, hf.Gemma3ForCausalLM, config, _tokenizer())


def save_gpt2(folder):
    return _save(folder, hf.GPT2LMHeadModel, hf.GPT2Config(**TEXT), _tokenizer())


def save_smolvlm(folder):
    config = hf.SmolVLMConfig(
        text_config=LANGUAGE | {"model_type": "llama"},
        vision_config=LAYERS | {"image_size": 64, "patch_size": 8, "initializer_range": 0.1},
        scale_factor=2,
        image_token_id=2,
        pad_token_id=1,
    )
    pictures = hf.SmolVLMImageProcessor(max_image_size={"longest_edge": 64})
    processor = hf.SmolVLMProcessor(pictures, _tokenizer(), hf.SmolVLMVideoProcessor(), 16, TEMPLATE)
    return _save(folder, hf.SmolVLMForConditionalGeneration, config, processor)


def save_qwen_vl(folder):
    config = hf.Qwen2VLConfig(
        text_config=LANGUAGE | {"rope_parameters": {"rope_type": "default", "mrope_section": [2, 3, 3]}},
        vision_config={"depth": 1, "embed_dim": 32, "hidden_size": 64, "num_heads": 2},
        image_token_id=2,
        video_token_id=3,
        vision_start_token_id=6,
    )
    tokenizer = _tokenizer(extra_special_tokens={"image_token": "<image>", "video_token": "<video>"})
    processor = hf.Qwen2VLProcessor(
        hf.Qwen2VLImageProcessor(), tokenizer, hf.Qwen2VLVideoProcessor(), TEMPLATE
    )
    return _save(folder, hf.Qwen2VLForConditionalGeneration, config, processor)


def save_siglip(folder):
    config = hf.SiglipConfig(text_config=TEXT, vision_config=LAYERS | {"image_size": 32, "patch_size": 8})
    processor = hf.SiglipProcessor(hf.SiglipImageProcessor(size={"height": 32, "width": 32}), _tokenizer())
    return _save(folder, hf.SiglipModel, config, processor)


def save_bert(folder):
    return _save(folder, hf.BertModel, hf.BertConfig(**TEXT), _tokenizer())


def _tokenizer(**options):
    """One token for each byte."""
    names = MARKERS + sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({name: number for number, name in enumerate(names)}, []))
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    core.add_special_tokens(MARKERS)
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="</s>", pad_token="</s>", chat_template=TEMPLATE, **options
    )


def _save(folder, model_class, config, processor):
    torch.manual_seed(0)
    model_class(config).save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder
