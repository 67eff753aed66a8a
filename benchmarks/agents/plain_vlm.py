"""Time vision-language calls on plain transformers, with none of gopzoom's caching or quantisation.

This is the baseline for captioning every clip and for one call on many frames:

    python -m benchmarks.agents.plain_vlm VIDEO --frames 64 --new-tokens 1 --dtype bfloat16
"""

import argparse
import json
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import av
import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from memory.embedding.model_files import fetch_model

DEFAULT_MODEL = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
DEFAULT_PROMPT = "Describe what happens in these frames."


@dataclass(frozen=True)
class Call:
    seconds: float
    cpu_seconds: float
    prompt_tokens: int
    completion_tokens: int
    text: str


def time_calls(
    calls: Sequence[Sequence[Image.Image]],
    *,
    dtype: str,
    new_tokens: int,
    prompt: str = DEFAULT_PROMPT,
    model: str = DEFAULT_MODEL,
) -> list[Call]:
    """Time one greedy call on the CPU for each list of frames, at one tile a frame. Loading is not timed."""
    folder = fetch_model(model)
    processor = AutoProcessor.from_pretrained(folder)
    network = AutoModelForImageTextToText.from_pretrained(folder, dtype=getattr(torch, dtype))

    def call(frames: Sequence[Image.Image]) -> Call:
        started, cpu_started = time.perf_counter(), time.process_time()
        content = [*({"type": "image"} for _ in frames), {"type": "text", "text": prompt}]
        text = processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True
        )
        inputs = processor(
            text=text, images=[list(frames)], do_resize=False, do_image_splitting=False, return_tensors="pt"
        )
        tokens = network.generate(**inputs, max_new_tokens=new_tokens, do_sample=False, use_cache=True)[0]
        prompt_tokens = inputs["input_ids"].shape[1]
        reply = processor.decode(tokens[prompt_tokens:], skip_special_tokens=True)
        seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
        return Call(seconds, cpu_seconds, prompt_tokens, len(tokens) - prompt_tokens, reply)

    return [call(frames) for frames in calls]


def even_frames(video: Path, count: int) -> list[Image.Image]:
    with av.open(str(video)) as container:
        frames = []
        for index in range(count):
            time_us = (container.start_time or 0) + int((container.duration or 0) * index / count)
            container.seek(time_us)
            for frame in container.decode(video=0):
                if (frame.time or 0) * av.time_base >= time_us:
                    break
            frames.append(frame.to_image())
        return frames


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("video", type=Path)
    parser.add_argument("--frames", type=int, default=64, help="frames in each call")
    parser.add_argument(
        "--calls", type=int, default=1, help="calls to time, each on its own part of the video"
    )
    parser.add_argument("--new-tokens", type=int, default=1, help="the most tokens that a call may write")
    parser.add_argument("--dtype", choices=["bfloat16", "float32"], default="bfloat16")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    options = parser.parse_args()
    frames = even_frames(options.video, options.frames * options.calls)
    calls = [frames[start : start + options.frames] for start in range(0, len(frames), options.frames)]
    for call in time_calls(calls, dtype=options.dtype, new_tokens=options.new_tokens, model=options.model):
        print(json.dumps(asdict(call)))


if __name__ == "__main__":
    main()
