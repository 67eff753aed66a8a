"""What is known about the source clips: the schema of labels.toml."""

import tomllib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

LABELS = Path(__file__).with_name("labels.toml")

Split = Literal["tune", "report"]
Action = Literal["taken", "left", "cross", "hop"]
Window = tuple[float, float]
Point = tuple[int, int]


class Label(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class ClipQuestion(Label):
    """Asked with options, or openly if it has accepted answers. A `when` question has neither."""

    kind: str = "detail"
    question: str
    right: str | None = None
    wrong: list[str] = []
    accepted: list[str] = []
    windows: list[Window] = []  # the whole excerpt if empty


class Stage(Label):
    """Makes a fixed-camera clip the long scene in which cut-outs act out small events."""

    seconds: float
    place: str  # completes "What crosses the picture ...?"
    spots: list[Point]  # where cut-outs may rest: one for each action other than `cross`
    actions: list[Action]


class Clip(Label):
    split: Split | None = None  # where it is a questioned event; without one it is only filler
    excerpt_s: Window
    scene: str  # "a man juggling a football"
    clause: str = ""  # "a man juggles a football"
    words: list[str] = []  # any of these names the scene in an open answer
    topics: list[str] = []  # a clip is never filler beside an event or cut-out that shares a topic
    fixed_camera: bool = False
    focus_y: float = 0.5  # what cropping keeps: 0 is the top, 1 the bottom
    stage: Stage | None = None
    questions: list[ClipQuestion] = []


class Thing(Label):
    """An object cut out of one frame. It acts in the split that does not question its clip."""

    name: str
    words: list[str]
    clip: str
    time_s: float
    outline: list[Point]


class Absent(Label):
    """A question about something that no clip shows."""

    split: Split
    question: str
    options: list[str] = []


class Labels(Label):
    clips: dict[str, Clip]
    things: list[Thing] = []
    absent: list[Absent] = []
    unseen_scenes: list[str]  # at least nine, for the wrong summaries


class ExtraQuestion(BaseModel):
    """A row of the --questions file: a multiple-choice question about one whole clip."""

    clip: str
    question: str
    options: list[str]
    answer: str

    @property
    def right(self) -> str:
        return self.options[ord(self.answer) - ord("A")]


def read_labels(path: Path) -> Labels:
    return Labels.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))


def read_extra_questions(path: Path) -> list[ExtraQuestion]:
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    return [ExtraQuestion.model_validate_json(line) for line in lines if line.strip()]
