"""Generate a narrated slide lecture, with questions whose answer is only spoken or only on a slide.

    pip install piper-tts
    python -m benchmarks.lecture --minutes 30 --seed 2 --out lecture/

Writes video.mp4, questions.jsonl, and script.json (every sentence and slide line, with its times).
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

import memory.embedding.runtime  # noqa: F401  (switches ONNX Runtime's telemetry off)
from benchmarks.lecture.facts import FACT_KINDS, TOPICS, FactKind, Topic

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
SAMPLE_RATE = 22_050
FRAME_RATE = 2
SIZE = (1280, 720)
QUESTIONS_PER_KIND = 20
# Font size and top edge of each fact on a slide: three bullets, then two lines of small print.
LINES_PX = [(36, 200), (36, 290), (36, 380), (20, 560), (15, 670)]
LONGEST_SENTENCE_S = 6
OPENINGS = ["Let us turn to the {}.", "Our next case is the {}.", "Now consider the {}.", "Here is the {}."]
THEMES = [
    ("#ffffff", "#1a1a1a", "#1f4e8c"),
    ("#14213d", "#f1f1f1", "#fca311"),
    ("#f6f1e4", "#333", "#8c2f1f"),
]


@dataclass(frozen=True)
class Line:
    """A sentence or a line of a slide. `fact` and `value` are set where it states a fact."""

    kind: str
    topic: Topic
    text: str
    start_s: float
    end_s: float
    fact: FactKind | None = None
    value: str = ""


def load_voice() -> Any:
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice

    model, config = (hf_hub_download("rhasspy/piper-voices", VOICE + ending) for ending in ("", ".json"))
    return PiperVoice.load(model, config)


def say(voice: Any, text: str) -> np.ndarray:
    from piper import SynthesisConfig

    repeatable = SynthesisConfig(noise_scale=0, noise_w_scale=0, volume=0.7)
    return np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(text, repeatable)])


def slide_lengths_s(total_s: int, random: Random) -> list[int]:
    lengths = []
    while total_s > 60:
        lengths.append(random.randint(30, min(60, total_s - 30)))
        total_s -= lengths[-1]
    return [*lengths, total_s]


def narrate(
    voice: Any, topic: Topic, facts: list[FactKind], start_s: int, length_s: int, random: Random
) -> tuple[np.ndarray, list[Line]]:
    """Introduce the topic, then state facts until the slide's time is up."""
    sentences = [(random.choice(OPENINGS).format(topic.name), None, ""), (topic.background, None, "")]
    for fact in facts:
        value = fact.draw(random)
        sentences.append((fact.spoken.format(t=topic.name, v=value), fact, value))
    samples, lines, at_s = np.zeros(length_s * SAMPLE_RATE, np.float32), [], 0.5
    for text, fact, value in sentences:
        if at_s > length_s - LONGEST_SENTENCE_S:
            break
        sound = say(voice, text)
        first, end_s = int(at_s * SAMPLE_RATE), at_s + len(sound) / SAMPLE_RATE
        samples[first : first + len(sound)] = sound
        lines.append(Line("spoken", topic, text, start_s + at_s, start_s + end_s, fact, value))
        at_s = end_s + random.uniform(0.3, 1.0)
    return samples, lines


def slide_lines(topic: Topic, facts: list[FactKind], start_s: int, end_s: int, random: Random) -> list[Line]:
    values = [fact.draw(random) for fact in facts]
    return [
        Line("slide", topic, fact.written.format(v=value), start_s, end_s, fact, value)
        for fact, value in zip(facts, values, strict=True)
    ]


def draw_slide(topic: Topic, lines: list[Line], theme: tuple[str, str, str]) -> Image.Image:
    paper, ink, accent = theme
    image = Image.new("RGB", SIZE, paper)
    pen = ImageDraw.Draw(image)
    pen.text((80, 50), f"The {topic.name}", accent, ImageFont.load_default(56))
    pen.rectangle((80, 130, 1200, 134), accent)
    for line, (size_px, top_px) in zip(lines, LINES_PX, strict=True):
        pen.text((100, top_px), line.text, ink, ImageFont.load_default(size_px))
    return image


def write_questions(lines: list[Line], random: Random) -> list[dict]:
    rows = []
    for kind in ("spoken", "slide"):
        stated = [line for line in lines if line.kind == kind and line.fact]
        for number, line in enumerate(random.sample(stated, min(QUESTIONS_PER_KIND, len(stated)))):
            subject = line.topic.paraphrase if number % 2 else line.topic.name
            row = {
                "id": f"{kind}-{number + 1:02}",
                "video": "video.mp4",
                "question": line.fact.question.format(t=subject),
                "windows": [[round(line.start_s, 2), round(line.end_s, 2)]],
                "kind": kind,
            }
            rows.append(row | (open_answer(line) if number % 3 == 0 else choices(line, lines, random)))
    return rows


def open_answer(line: Line) -> dict:
    value = line.value
    spellings = [value, value.replace(",", ""), value.replace("-", ""), value.replace("-", " ")]
    return {"answer": list(dict.fromkeys(spellings))}


def choices(line: Line, lines: list[Line], random: Random) -> dict:
    """Wrong options are true of other topics where possible, so finding one in the video proves nothing."""
    rivals = [other.value for other in lines if other.fact is line.fact]
    random.shuffle(rivals)
    options = [line.value]
    while len(options) < 4:
        value = rivals.pop() if rivals else line.fact.draw(random)
        if value not in options:
            options.append(value)
    random.shuffle(options)
    return {"options": options, "answer": "ABCD"[options.index(line.value)]}


def write_video(path: Path, slides: list[tuple[Image.Image, np.ndarray]]) -> None:
    with av.open(str(path), "w") as container:
        options = {"preset": "veryfast", "g": str(10 * FRAME_RATE)}
        video = container.add_stream("libx264", FRAME_RATE, options, width=SIZE[0], height=SIZE[1])
        audio = container.add_stream("aac", SAMPLE_RATE, layout="mono", bit_rate=48_000)
        second = 0
        for image, samples in slides:
            picture = av.VideoFrame.from_image(image).reformat(format="yuv420p")
            for piece in samples.reshape(-1, 1, SAMPLE_RATE):
                for index in range(FRAME_RATE):
                    picture.pts = second * FRAME_RATE + index
                    container.mux(video.encode(picture))
                sound = av.AudioFrame.from_ndarray(piece, format="fltp", layout="mono")
                sound.sample_rate, sound.pts = SAMPLE_RATE, second * SAMPLE_RATE
                container.mux(audio.encode(sound))
                second += 1
        container.mux(video.encode(None))
        container.mux(audio.encode(None))


def generate(lengths_s: list[int], random: Random, out: Path) -> None:
    voice = load_voice()
    slides, lines, start_s = [], [], 0
    for topic, length_s in zip(random.sample(TOPICS, len(lengths_s)), lengths_s, strict=True):
        facts = random.sample(FACT_KINDS, len(FACT_KINDS))
        written = slide_lines(topic, facts[: len(LINES_PX)], start_s, start_s + length_s, random)
        samples, spoken = narrate(voice, topic, facts[len(LINES_PX) :], start_s, length_s, random)
        slides.append((draw_slide(topic, written, random.choice(THEMES)), samples))
        lines += written + spoken
        start_s += length_s

    out.mkdir(parents=True, exist_ok=True)
    write_video(out / "video.mp4", slides)
    rows = write_questions(lines, random)
    (out / "questions.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    script = [{key: getattr(line, key) for key in ("kind", "text", "start_s", "end_s")} for line in lines]
    (out / "script.json").write_text(json.dumps(script, indent=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--minutes", type=int, default=30, choices=range(1, 31), metavar="1..30")
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    random = Random(arguments.seed)
    generate(slide_lengths_s(arguments.minutes * 60, random), random, arguments.out)


if __name__ == "__main__":
    main()
