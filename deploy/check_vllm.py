"""Checks Compose's vLLM command lines and the agents' requests against vLLM itself. It needs no GPU.

    python deploy/check_vllm.py PYTHON

Run it in gopzoom's environment. PYTHON is the interpreter of the environment that holds vLLM.
"""

import argparse
import asyncio
import io
import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

import httpx2
import torch
from PIL import Image

from agents.errors import EndpointError
from agents.llm.completion import Completion, ToolCall
from agents.llm.conversation import Conversation, Told, WrittenCalls
from agents.llm.dialects import Call
from agents.llm.endpoint import Endpoint, EndpointConfig
from agents.llm.prompt import Prompt
from agents.roles.global_agent import Selection, Showing, Windows
from agents.roles.motion_agent import MotionQuestion
from agents.roles.motion_tokens import TOKENS, as_part_data
from agents.strategies.auto.loop import TOOLS
from memory.files.frames import Frame

ROOT = Path(__file__).resolve().parent.parent
VARIANTS = ([], ["24gb"], ["deepseek"], ["24gb", "deepseek"], ["motion"], ["motion", "deepseek"])


def compose_program() -> list[str] | None:
    if program := shutil.which("docker-compose"):
        return [program]
    docker = shutil.which("docker")
    if docker and subprocess.run([docker, "compose", "version"], capture_output=True).returncode == 0:
        return [docker, "compose"]
    return None


def compose_config(overrides: list[str], variables: dict[str, str]) -> Any:
    """What `docker compose config` makes of the files, given these variables and no others."""
    files = ["docker-compose.yml", *(f"deploy/compose.{name}.yml" for name in overrides)]
    command = [*(compose_program() or ["docker", "compose"]), "--env-file=/dev/null"]
    command += [*(f"--file={file}" for file in files), "config", "--no-env-resolution", "--format=json"]
    environment = {"HOME": str(Path.home()), **variables}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise ValueError(done.stderr)
    return json.loads(done.stdout)


def commands() -> Iterator[dict[str, Any]]:
    for overrides in VARIANTS:
        config = compose_config(overrides, {"DEEPSEEK_API_KEY": "unused"})
        for name, service in config["services"].items():
            if service.get("image", "").startswith("vllm/"):
                files = {
                    use["target"]: config["configs"][use["source"]]["file"] for use in service["configs"]
                }
                words = [*service["entrypoint"][1:], *service["command"]]
                yield {
                    "name": " ".join([*overrides, name]),
                    "version": service["image"].rpartition(":v")[2],
                    "arguments": [files.get(word, word) for word in words],
                }


def calls() -> Iterator[Call]:
    """Each kind of message with each kind of reply."""
    jpeg = io.BytesIO()
    Image.new("RGB", (64, 36)).save(jpeg, "JPEG")
    frames = [Frame(time_s, jpeg.getvalue()) for time_s in range(EndpointConfig.max_images)]
    prompts = [
        Prompt("global/video", notes=["A note."]),
        Prompt("global/title", {"summary": "Worked examples come before this."}),
        Prompt("caption/detail", frames=frames[:1]),
        Prompt("caption/detail", frames=frames, stamp_digits=3),
        MotionQuestion().prompt(frames[:1], [as_part_data(torch.zeros(TOKENS, 64))]),
    ]
    replies: list[dict[str, Any]] = [
        {},
        {"stream": True},
        {"scored": True},
        {"labels": ["Yes", "No"]},
        {"labels": "ABCDE"},
    ]
    replies += [{"schema": shape.model_json_schema()} for shape in (Selection, Showing, Windows)]
    for prompt, reply, background, temperature in product(prompts, replies, (False, True), (0.0, 0.8)):
        yield Call(prompt.messages(), 64, temperature, background=background, **reply)
    call = {"id": "call-1", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    turn = {"role": "assistant", "content": "", "reasoning": "I should look.", "tool_calls": [call]}
    result = Told("[1] A frame.", [("[1]", frames[0])], ToolCall("call-1", "look", "{}"))
    loop = Conversation("Answer.", TOOLS, [Told("Why?"), Completion("", message=turn), result])
    for think in (False, True):
        yield Call(loop.messages(native=True), 64, tools=TOOLS, think=think)
    yield Call(
        Conversation("Answer.", TOOLS, [result]).messages(native=False),
        64,
        schema=WrittenCalls.model_json_schema(),
    )


async def requests() -> list[Any]:
    """The bodies as the client puts them on the wire."""
    bodies = []

    def record(request: httpx2.Request) -> httpx2.Response:
        if request.method == "POST":
            bodies.append(json.loads(request.content))
        return httpx2.Response(404)

    config = EndpointConfig("http://vllm/v1", "model", dialect="vllm")
    endpoint = Endpoint(config, httpx2.MockTransport(record))
    for call in calls():
        with suppress(EndpointError):
            await endpoint.complete(call)
    await endpoint.close()
    return bodies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the interpreter of the environment that holds vLLM")
    python = parser.parse_args().python
    cases = {"commands": list(commands()), "requests": asyncio.run(requests())}
    judge = [python, "-P", str(ROOT / "deploy" / "vllm_verdict.py")]
    sys.exit(subprocess.run(judge, input=json.dumps(cases), text=True).returncode)


if __name__ == "__main__":
    main()
