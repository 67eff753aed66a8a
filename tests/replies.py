"""Reads the replies about the video that `tests/agents/conftest.py` serves."""

SHOTS = ["red", "green", "red", "blue", "red"]  # 4 s each


def windows(reply, field="citations"):
    return [(item["start_s"], item["end_s"]) for item in reply[field]]


def steps(reply):
    return [step["step"] for step in reply["trace"]]
