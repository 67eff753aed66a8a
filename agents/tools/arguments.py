"""Each tool's arguments. Its docstring is what a model is told about it. Nothing heavy is imported here."""

from datetime import time
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, model_validator

Words = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4000, pattern=r"^[^\x00]*$")
]
Position = Annotated[float, Field(ge=0, le=1e6, allow_inf_nan=False)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Move = Literal[
    "pan_left", "pan_right", "tilt_up", "tilt_down", "zoom_in", "zoom_out", "roll_clockwise",
    "roll_counterclockwise", "shake", "static", "object_left", "object_right", "object_up", "object_down",
    "activity", "cut",
]  # fmt: skip


class Range(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"start_s": 0}]})

    video_id: Words | None = Field(default=None, description="Needed only where there are several videos.")
    start_s: Position | None = Field(default=None, description="Seconds from the first frame.")
    end_s: Position | None = None
    from_time: time | None = Field(default=None, description="A time of day, HH:MM:SS, in place of start_s.")
    to_time: time | None = None

    @model_validator(mode="after")
    def _each_end_once(self) -> Self:
        if (self.from_time and self.start_s is not None) or (self.to_time and self.end_s is not None):
            raise ValueError("give each end as a position or as a time of day, not both")
        return self


class Overview(Range):
    """Each video's length, time of day, summary and chapters. A model wrote the summaries: they are hints."""


class Search(Range):
    """The windows whose picture, speech, screen text or page best match some words. They are not checked."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"query": "a red bicycle"}]})

    query: Words = Field(description="What would be seen, said or written there.")
    limit: int = Field(default=8, ge=1, le=40)


class Look(Range):
    """Evenly spaced frames of a range, or a vision model's answer about them, and any stored captions."""

    question: Words | None = Field(default=None, description="What to look for.")
    frames: int = Field(default=9, ge=1, le=36)
    box: Annotated[list[Fraction], Field(min_length=4, max_length=4)] | None = Field(
        default=None, description="Enlarges a part of the picture: left, top, right, bottom, as fractions."
    )


class Read(Range):
    """All that is said and written on screen in a range. A long range is cut, and says where to go on."""

    source: Literal["speech", "screen", "both"] = "both"


class Motion(Range):
    """The motion that was measured in a range: of the camera, of things, repetitions and cuts."""

    moves: Move | None = Field(default=None, description="List only the stretches that move this way.")
    like_s: Position | None = Field(
        default=None, description="List the stretches that move as this moment does."
    )


class FindAll(Range):
    """Every appearance of something, each checked, with their count and lengths and the share covered."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"what": "a red bicycle"}]})

    what: Words = Field(description="Something that one frame can show, or the exact words to find.")
    source: Literal["picture", "speech", "screen"] = "picture"


ARGUMENTS: dict[str, type[Range]] = {
    "overview": Overview,
    "search": Search,
    "look": Look,
    "read": Read,
    "motion": Motion,
    "find_all": FindAll,
}


def described(name: str, shape: type[BaseModel]) -> dict[str, Any]:
    """A function's entry in a request to a model."""
    schema = shape.model_json_schema()
    schema.pop("examples", None)
    return {"name": name, "description": schema.pop("description"), "parameters": schema}


def complaint(error: ValidationError) -> str:
    faults = (
        f"{'.'.join(map(str, fault['loc'])) or 'the arguments'}: {fault['msg']}" for fault in error.errors()
    )
    return f"Not run. Mend {'; '.join(faults)}."
