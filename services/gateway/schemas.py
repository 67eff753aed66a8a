"""The shapes of requests and replies."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, model_validator

from agents.question import Source, Verdict
from memory.catalog.videos import LATEST_YEAR
from memory.records import Filter, Status, TimeSource, Video
from services.ingest.progress import Forecast

LONGEST_QUESTION = 4000
LONGEST_S = 1e6


def _storable(text: str) -> str:
    if "\x00" in text:
        raise ValueError("it holds a NUL character; remove it")
    return text


def _in_range(moment: datetime) -> datetime:
    if not 1900 < moment.year < LATEST_YEAR:
        raise ValueError(f"the year must lie between 1900 and {LATEST_YEAR}")
    return moment


Text = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_QUESTION),
    AfterValidator(_storable),
]
Name = Annotated[Text, StringConstraints(max_length=255)]
Names = Annotated[list[Name], Field(max_length=100)]
Seconds = Annotated[float, Field(ge=0, le=LONGEST_S, allow_inf_nan=False)]
Moment = Annotated[datetime, AfterValidator(_in_range)]


class Request(BaseModel):
    # A misspelt `video_id` must not quietly widen a question to the whole library.
    model_config = ConfigDict(extra="forbid")


class Scoped(Request):
    video_id: Name | None = Field(None, description="One video. Without it, the whole library.")
    video_ids: list[Name] | None = Field(
        None, min_length=1, max_length=1000, description="Only these videos."
    )
    collection: Name | None = Field(None, description="Only videos in this collection.")
    recorded_after: Moment | None = Field(None, description="Only recordings that run past this moment.")
    recorded_before: Moment | None = Field(None, description="Only recordings that start before this moment.")

    @model_validator(mode="after")
    def _one_way_to_name_videos(self) -> Self:
        if self.video_id and self.video_ids:
            raise ValueError("give video_id or video_ids, not both")
        return self

    def filter(self) -> Filter:
        ids = [self.video_id] if self.video_id else self.video_ids
        return Filter(tuple(ids) if ids else None, self.collection, self.recorded_after, self.recorded_before)


class BudgetRequest(Request):
    frames: int | None = Field(
        None, ge=1, le=100_000, description="Frames sent to models, counted each time."
    )
    model_calls: int | None = Field(None, ge=1, le=100_000)
    seconds: float | None = Field(None, gt=0, le=86_400)


class Turn(BaseModel):
    question: Text
    answer: Annotated[str, StringConstraints(max_length=4 * LONGEST_QUESTION)]


class AskRequest(Scoped):
    model_config = ConfigDict(json_schema_extra={"examples": [{"question": "When does the cyclist pass?"}]})

    question: Text
    options: list[Text] | None = Field(None, max_length=20, description="Texts to choose from.")
    strategy: Literal["auto", "gopagen", "zoomv", "uniform"] = "auto"
    start_s: Seconds | None = None
    end_s: Seconds | None = None
    budget: BudgetRequest | None = None
    history: list[Turn] | None = Field(None, max_length=50, description="Earlier questions, oldest first.")
    stream: bool = Field(
        False, description="Reply with server-sent events: step, token, then answer or error."
    )
    without: list[Literal["motion", "reflection"]] = Field([], description="Parts of `auto` to switch off.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.video_id and (self.start_s is not None or self.end_s is not None):
            raise ValueError("a time range needs a video_id")
        if not self.video_id and self.strategy != "auto":
            raise ValueError(f"the strategy {self.strategy} needs a video_id; only auto searches the library")
        if self.options and len(self.options) == 1:
            raise ValueError("give at least two options, or none")
        return self


class BlockAddress(Request):
    video_id: Name
    time_s: Seconds


class SearchRequest(Scoped):
    model_config = ConfigDict(json_schema_extra={"examples": [{"query": "a red bicycle", "limit": 5}]})

    query: Text | None = None
    moves_like: BlockAddress | None = Field(
        None, description="In place of a query: motion like this block's."
    )
    limit: int = Field(10, ge=1, le=200)

    @model_validator(mode="after")
    def _one_kind_of_query(self) -> Self:
        if (self.query is None) == (self.moves_like is None):
            raise ValueError("give either query or moves_like")
        return self


class VideoChange(Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"add_collections": ["front door"]}]})

    name: Name = ""
    collections: Names | None = Field(None, description="These and no others.")
    collection: Name | None = Field(None, description="This one and no other.")
    add_collections: Names = Field([], description="These, beside those that it is in.")
    recorded_at: Moment | None = Field(None, description="Without an offset, the server's local time.")

    @model_validator(mode="after")
    def _one_way_to_name_collections(self) -> Self:
        if {"collection", "collections"} <= self.model_fields_set:
            raise ValueError("give collection or collections, not both")
        return self


class VideoReply(BaseModel):
    id: str
    name: str
    status: Status
    stage: str
    progress: float
    queue_place: int | None = Field(description="Among the videos that wait for a turn, from 1.")
    seconds_left: float | None = Field(description="An estimate of the time until it is ready.")
    searchable: bool
    answerable: bool = Field(description="Some of it is indexed, so it takes questions.")
    duration_s: float
    width: int
    height: int
    codec: str
    has_audio: bool
    audio_tracks: int = Field(description="How many are heard. A player of the file itself plays only one.")
    camera: int = Field(description="Which of its file's pictures this is, from 1.")
    cameras: list[str] = Field(description="The id of each camera of its file. The first is the file's own.")
    collections: list[str]
    collection: str | None = Field(description="The last of `collections`.")
    recorded_at: datetime | None
    recorded_at_source: TimeSource | None = Field(description="The file's tag, its name, or a user.")
    sha256: str
    warnings: list[str]
    waiting: str | None = Field(description="The outage that its ingest is waiting out.")
    error: str | None

    @classmethod
    def of(cls, video: Video, forecast: Forecast) -> Self:
        latest = video.collections[-1] if video.collections else None
        tracks = max(video.info.audio_tracks, video.info.has_audio)
        derived = {"collection": latest, "cameras": video.camera_ids, "audio_tracks": int(tracks)}
        return cls.model_validate(vars(video.info) | vars(video) | vars(forecast) | derived)


class VideoList(BaseModel):
    videos: list[VideoReply]


class Timed(BaseModel):
    start_s: float
    end_s: float


class Citation(Timed):
    video_id: str
    video_name: str
    clock_time: datetime | None = Field(description="When the moment was recorded, where that is known.")
    text: str

    @classmethod
    def at(cls, video: Video, start_s: float, end_s: float, **fields: Any) -> Self:
        fields |= {"video_id": video.id, "video_name": video.name, "clock_time": video.clock_time(start_s)}
        return cls(start_s=round(start_s, 3), end_s=round(end_s, 3), **fields)


class SearchHit(Citation):
    score: float
    source: Literal["picture", "speech", "screen", "page", "motion"]


class SearchReply(BaseModel):
    hits: list[SearchHit]


class Picture(BaseModel):
    time_s: float
    jpeg: str = Field(description="In base64.")


class ToolEvidence(Citation):
    source: Source
    frames: list[Picture]


class ToolReply(BaseModel):
    summary: str
    evidence: list[ToolEvidence]
    covered: float = Field(description="The share of the range that the result speaks for.")
    complete: bool


class Usage(BaseModel):
    frames: int
    model_calls: int
    prompt_tokens: int
    completion_tokens: int
    seconds: float


class TraceStep(BaseModel):
    step: str
    detail: str
    seconds: float
    video_id: str | None
    start_s: float | None
    end_s: float | None
    score: float | None


class AskReply(BaseModel):
    answer: str
    choice: str | None
    verdict: Verdict = Field(
        description="`not_found`: the thing is not there. `unknown`: the evidence does not tell."
    )
    found: bool
    complete: bool
    confidence: float | None = Field(description="How likely the reply is to be right.")
    citations: list[Citation]
    usage: Usage
    trace: list[TraceStep]


class Problem(BaseModel):
    detail: str
