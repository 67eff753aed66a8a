"""Adds a description and an example to each parameter of the OpenAPI document, and examples of replies."""

from typing import Any

from fastapi import FastAPI

from agents.tools.arguments import ARGUMENTS

VIDEO_ID = "3f9c2a7be041"

# A parameter whose example would narrow the reply to nothing has none.
PARAMETERS: dict[str, tuple[str, Any]] = {
    "video_id": ("The `id` that `POST /videos` or `GET /videos` gave.", VIDEO_ID),
    "wait": ("Reply only once ingest has ended.", True),
    "limit": ("How many videos at most.", 20),
    "offset": ("How many videos to skip.", 0),
    "collection": ("Only videos in this collection.", None),
    "sha256": ("Only the video whose file has this SHA-256, in hexadecimal.", None),
    "start_s": ("Where the range starts, in seconds. Default: 0.", 0),
    "end_s": ("Where the range ends, in seconds. Default and limit: the video's end.", 5),
    "time_s": ("Seconds from the first frame.", 0.5),
    "max_side": ("The longer side in pixels, at most. A frame is never enlarged.", 640),
    "encoding": ("For subtitles that are not in Unicode, as in `cp1252`.", None),
    "arrows": ("Draw the measured motion over the frame.", False),
    "format": ("JSON, SubRip or WebVTT.", "json"),
    "source": ("`speech` is what is said; `screen` is what is written in the picture.", "speech"),
}

_SPAN = {"start_s": 62.0, "end_s": 66.0}
_MOMENT = {"video_id": VIDEO_ID, "video_name": "street.mp4", **_SPAN, "clock_time": "2026-05-04T09:31:02Z"}
_CAPTION = "A cyclist on a red bicycle rides past a shop."
_VIDEO = {
    "id": VIDEO_ID,
    "name": "street.mp4",
    "status": "ready",
    "stage": "ready",
    "progress": 1.0,
    "queue_place": None,
    "seconds_left": None,
    "searchable": True,
    "answerable": True,
    "duration_s": 600.0,
    "width": 1280,
    "height": 720,
    "codec": "h264",
    "has_audio": True,
    "audio_tracks": 1,
    "camera": 1,
    "cameras": [VIDEO_ID],
    "collections": ["front door"],
    "collection": "front door",
    "recorded_at": "2026-05-04T09:30:00Z",
    "recorded_at_source": "tag",
    "sha256": "5d" * 32,
    "warnings": [],
    "waiting": None,
    "error": None,
}
_QUEUED = _VIDEO | {
    "status": "queued",
    "stage": "queued",
    "progress": 0.0,
    "queue_place": 1,
    "seconds_left": 90,
}
_CAMERA = {"pan": 0.08, "tilt": 0.0, "zoom": 0.0, "roll": 0.0, "labels": ["pan_right"]}
_REGION = {"box": [0.1, 0.4, 0.6, 0.9], "dx": 0.12, "dy": 0.0}
_SPEAKERS = {"speakers": [{"name": "Ann", "seconds": 4.0, "segments": 1, "first_s": 62.0}]}
_STEP = {"step": "reflect", "detail": "Checked a window", "seconds": 1.1, "video_id": VIDEO_ID, **_SPAN}
_EVIDENCE = {**_MOMENT, "text": _CAPTION, "source": "picture", "frames": []}
_RESULT = {
    "summary": "Appearances: 1, 4 s in all.",
    "evidence": [_EVIDENCE],
    "covered": 1.0,
    "complete": True,
}

REPLIES: dict[str, Any] = {
    "post /videos": _VIDEO,
    "get /videos": {"videos": [_VIDEO]},
    "get /videos/{video_id}": _VIDEO,
    "patch /videos/{video_id}": _VIDEO,
    "put /videos/{video_id}/subtitles": _QUEUED,
    "post /videos/{video_id}/retry": _QUEUED,
    "post /reindex": {"videos": 1},
    "get /videos/{video_id}/motion": {
        "blocks": [{**_SPAN, "camera": _CAMERA, "activity": 0.04, "regions": [_REGION]}]
    },
    "get /videos/{video_id}/memory": {
        "title": "A street in the morning",
        "summary": "People and traffic pass a shop.",
        "chapters": [{"start_s": 0.0, "end_s": 600.0, "title": "Outside the shop", "text": _CAPTION}],
        "tree": {"start_s": 0.0, "end_s": 600.0, "level": "video", "children": []},
        "pages": [],
    },
    "get /videos/{video_id}/transcript": {"segments": [{**_SPAN, "text": "Good morning!", "speaker": "Ann"}]},
    "get /videos/{video_id}/speakers": _SPEAKERS,
    "patch /videos/{video_id}/speakers": _SPEAKERS,
    "post /search": {"hits": [{**_MOMENT, "text": _CAPTION, "score": 0.83, "source": "page"}]},
    "post /ask": {
        "answer": "The cyclist passes at 1:02.",
        "choice": None,
        "verdict": "answered",
        "found": True,
        "complete": True,
        "confidence": 0.91,
        "citations": [{**_MOMENT, "text": _CAPTION}],
        "usage": {"frames": 4, "model_calls": 3, "prompt_tokens": 620, "completion_tokens": 14, "seconds": 3},
        "trace": [{**_STEP, "score": 0.91}],
    },
    **{f"post /tools/{name}": _RESULT for name in ARGUMENTS},
    "get /health": {"status": "ok"},
    "get /models": {"models": [{"model": "a/b", "state": "downloading", "progress": 0.4, "error": None}]},
}


def install(app: FastAPI) -> None:
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        for path, operations in document["paths"].items():
            for method, operation in operations.items():
                _illustrate(operation, REPLIES.get(f"{method} {path}"))
        return document

    app.openapi = openapi  # type: ignore[method-assign]


def _illustrate(operation: dict[str, Any], reply: Any) -> None:
    for parameter in operation.get("parameters", []):
        description, example = PARAMETERS.get(parameter["name"], ("", None))
        parameter.setdefault("description", description)
        if example is not None:
            parameter["example"] = example
    if form := operation.get("requestBody", {}).get("content", {}).get("multipart/form-data"):
        for part in form["schema"]["properties"].values():
            if part.get("format") != "binary":
                part["example"] = ""  # Swagger UI would make up a collection and a date, and send them
    if reply:
        operation["responses"]["200"]["content"]["application/json"]["example"] = reply
