"""The footage that the timed parts run on: made from real clips, once, and never the same frame twice."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count, islice
from pathlib import Path
from random import Random
from typing import Literal

import av
import cv2
import numpy as np

from benchmarks.long_video.build import build_split
from benchmarks.long_video.footage import FPS, HEIGHT, WIDTH, Encoding, Pixels, find_clips, write_video
from benchmarks.long_video.labels import LABELS, read_extra_questions, read_labels
from benchmarks.long_video.plan import excerpt_frames, filler_shot
from benchmarks.long_video.render import read_excerpt, render, there_and_back
from benchmarks.long_video.sheet import VIDEO_NAME

HOUR_SEED = 3
HD = Encoding(720)
SHOT_S = (3, 12)
EVENT_S = (8, 16)
NOISE_LEVELS = 2


@dataclass(frozen=True)
class VideoSpec:
    scene: Literal["busy", "fixed"]
    seconds: int
    encoding: Encoding
    rest_s: tuple[int, int] = (60, 156)
    """Between a fixed camera's events, which thus fill a tenth of its time."""

    def __str__(self) -> str:
        how = self.encoding
        return f"{self.scene}-{self.seconds}s-{how.height}p{how.fps}-{how.codec}"


WARM_UP = VideoSpec("busy", 4, Encoding())
FIXED_QUARTER = VideoSpec("fixed", 900, HD)
HEVC = VideoSpec("busy", 120, Encoding(1080, "hevc"))
SHORT = [
    VideoSpec(scene, 10, Encoding(height, codec))
    for height in (360, 1080, 2160)
    for codec in ("h264", "hevc")
    for scene in ("busy", "fixed")
]
LONG = [VideoSpec("fixed", seconds, Encoding(fps=1), rest_s=(300, 900)) for seconds in (600, 3 * 3600)]


class FootageMaker:
    def __init__(self, clips: Path, extra_questions: Path | None, folder: Path) -> None:
        self._clips, self._extra_questions, self._folder = clips, extra_questions, folder
        self._labels = read_labels(LABELS)
        folder.mkdir(parents=True, exist_ok=True)
        cv2.setNumThreads(1)

    def make_all(self) -> None:
        self.hour()
        for spec in (WARM_UP, FIXED_QUARTER, HEVC, *SHORT, *LONG):
            self.video(spec)

    def hour(self) -> Path:
        """A folder with a busy hour of 720p H.264, and questions about it."""
        out = self._folder / "hour"
        if not (out / "questions.jsonl").exists():
            extra = read_extra_questions(self._extra_questions) if self._extra_questions else []
            build_split(self._clips, self._labels, extra, "report", 60, HOUR_SEED, out, HD)
        return out

    def start_of_hour(self, minutes: int) -> Path:
        path = self._folder / f"first-{minutes}-minutes.mp4"
        if not path.exists():
            _copy_start(self.hour() / VIDEO_NAME, 60 * minutes, path)
        return path

    def video(self, spec: VideoSpec) -> Path:
        path = self._folder / f"{spec}.mp4"
        if not path.exists():
            rng, fps = Random(str(spec)), spec.encoding.fps
            frames = self._busy(rng) if spec.scene == "busy" else self._fixed(rng, fps, spec.rest_s)
            write_video(islice(frames, spec.seconds * fps), path, spec.encoding)
        return path

    def _busy(self, rng: Random) -> Iterator[Pixels]:
        """Short shots from cameras that move, each with its own crop, mirror, colour and speed."""
        clips = {name: clip for name, clip in self._labels.clips.items() if not clip.fixed_camera}
        shots = (filler_shot(clips, rng.randint(*SHOT_S) * FPS, rng) for _ in count())
        return render(shots, self._labels, find_clips(self._clips))

    def _fixed(self, rng: Random, fps: int, rest_s: tuple[int, int]) -> Iterator[Pixels]:
        """The longest fixed-camera clip, played in bursts and held between them, under sensor noise."""
        clips = {name: clip for name, clip in self._labels.clips.items() if clip.fixed_camera}
        name = max(clips, key=lambda name: excerpt_frames(clips[name]))
        source = read_excerpt(find_clips(self._clips)[name], clips[name])
        noise = np.random.default_rng(0).normal(0, NOISE_LEVELS, 4 * WIDTH * HEIGHT).round().astype(np.int8)
        position = rng.uniform(0, len(source))
        while True:
            playing = [rng.uniform(0.8, 1.2) * FPS / fps] * (rng.randint(*EVENT_S) * fps)
            for advance in chain(playing, [0] * (rng.randint(*rest_s) * fps)):
                position += advance
                frame = there_and_back(source, int(position)).copy()
                grain = noise[rng.randrange(3 * WIDTH * HEIGHT) :][: WIDTH * HEIGHT].reshape(HEIGHT, WIDTH)
                frame[:HEIGHT] = cv2.add(frame[:HEIGHT], grain, dtype=cv2.CV_8U)
                yield frame


def _copy_start(source: Path, seconds: float, path: Path) -> None:
    partial = path.with_suffix(".partial")
    with av.open(str(source)) as reader, av.open(str(partial), "w", "mp4") as writer:
        stream = writer.add_stream_from_template(reader.streams.video[0])
        for packet in reader.demux(video=0):
            if packet.dts is None or packet.dts * packet.time_base >= seconds:
                break
            packet.stream = stream
            writer.mux(packet)
    partial.replace(path)
