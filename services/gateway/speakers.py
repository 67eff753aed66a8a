"""Routes that list a video's speakers and rename them."""

from dataclasses import asdict

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, ConfigDict, Field

from services.gateway.dependencies import RuntimeDep, UploadDep, VideoDep
from services.gateway.schemas import Name, Request

router = APIRouter(prefix="/videos/{video_id}", tags=["contents"])

NAMES_IN_AN_ERROR = 10


class SpeakerReply(BaseModel):
    name: str
    seconds: float
    segments: int
    first_s: float


class SpeakerList(BaseModel):
    speakers: list[SpeakerReply]


class Renaming(Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"speaker": "Speaker 1", "name": "Ann"}]})

    speaker: Name = Field(description="The name that they have now.")
    name: Name = Field(description="Their new name. Another speaker's name makes the two one.")


@router.get("/speakers")
def list_speakers(video: VideoDep, runtime: RuntimeDep) -> SpeakerList:
    """Who speaks, for how long and in how many segments, in the order in which they first do."""
    speakers = runtime.library.contents.speakers(video.upload_id)
    return SpeakerList(speakers=[SpeakerReply(**asdict(speaker)) for speaker in speakers])


@router.patch("/speakers")
def rename_speaker(video: UploadDep, change: Renaming, runtime: RuntimeDep) -> SpeakerList:
    """Give a speaker a name, which the transcript and questions then use."""
    contents = runtime.library.contents
    if not contents.rename_speaker(video.id, change.speaker, " ".join(change.name.split())):
        names = [repr(speaker.name) for speaker in contents.speakers(video.id)]
        known = f"Choose one such as {', '.join(names[:NAMES_IN_AN_ERROR])}." if names else "It has none."
        raise HTTPException(404, f"The video has no speaker named {change.speaker!r}. {known}")
    return list_speakers(video, runtime)
