"""The doctor's tasks for the agents: each has a known answer, and goes the way that real work goes."""

import asyncio
import io
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Literal

import httpx2
from PIL import Image, ImageDraw

from agents.errors import EndpointError, ModelOutputError
from agents.llm.conversation import Conversation, Told, calls_in
from agents.llm.dialects import Call
from agents.llm.endpoint import Endpoint
from agents.llm.prompt import BYTES_PER_TOKEN, Prompt
from agents.meter import Meter
from agents.question import Answer, Question
from agents.roles.agent import THINKING_TOKENS, Agent
from agents.roles.global_agent import Selection
from agents.roles.reasoner import Reasoner
from agents.tools.arguments import Search, described
from memory.files.frames import Frame
from services.settings import Settings
from services.wiring.endpoints import build_team, embedded_server

Status = Literal["ok", "warning", "failed"]
Verdict = tuple[Status, str]
COLOURS = ("red", "green", "blue", "yellow")
LONGEST_PROBE_TOKENS = 32_768  # a hosted model charges for them


@dataclass(frozen=True)
class Check:
    subject: str
    name: str
    status: Status
    detail: str


async def check_agents(settings: Settings, transport: httpx2.AsyncBaseTransport | None) -> list[Check]:
    """Agents that share an endpoint, and are sent the same kind of input, are tried once."""
    async with AsyncExitStack() as stack:
        if server := embedded_server(settings):
            try:
                server.start()
            except OSError as error:
                return [Check("agents", "model", "failed", str(error))]
            stack.callback(server.stop)
        team = build_team(settings, server, transport)
        groups: dict[tuple[Endpoint, bool], list[Agent]] = {}
        for agent in team.agents:
            sees = team.reasoner.sees if agent is team.reasoner else agent is not team.ranker
            groups.setdefault((agent.endpoint, sees), []).append(agent)
            stack.push_async_callback(agent.endpoint.close)
        found = await asyncio.gather(*(_Trial(agents, sees).run() for (_, sees), agents in groups.items()))
    return [check for checks in found for check in checks]


class _Trial:
    def __init__(self, agents: list[Agent], sees: bool) -> None:
        self._agent, self._endpoint, self._sees = agents[0], agents[0].endpoint, sees
        self._reasoner = next((agent for agent in agents if isinstance(agent, Reasoner)), None)
        self._subject = ", ".join(agent.role for agent in agents)

    async def run(self) -> list[Check]:
        checks = [await self._try("model", self._model)]
        if checks[-1].status != "failed":
            checks.append(await self._try("image" if self._sees else "text", self._reads))
        if checks[-1].status != "failed":
            tasks = {"logprobs": self._logprobs, "json": self._json, "context": self._context}
            checks += [await self._try(name, task) for name, task in tasks.items()]
            if (reasoner := self._reasoner) and (await reasoner.size()).plans:
                checks.append(await self._try("tools", lambda: self._calls_tools(reasoner)))
        if self._endpoint.thinks:
            detail = "It thinks although asked not to, which is slow. Set its DIALECT, or use another model."
            checks.append(Check(self._subject, "thinking", "warning", detail))
        return checks

    async def _try(self, name: str, task: Callable[[], Awaitable[Verdict]]) -> Check:
        try:
            return Check(self._subject, name, *await task())
        except EndpointError as error:
            return Check(self._subject, name, "failed", str(error))

    async def _model(self) -> Verdict:
        profile = await self._endpoint.profile()
        where = "the embedded server" if profile.dialect == "embedded" else self._endpoint.address
        size = profile.size.name
        lora = f" with the adapter {self._agent.adapter.name}" if self._agent.adapter else ""
        return "ok", f"{profile.model}{lora} at {where}: dialect {profile.dialect}, treated as {size}."

    async def _reads(self) -> Verdict:
        """Streamed, as an answer is."""
        reply = (await self._ask_colour("green", ())).text
        if "green" in reply.lower():
            return "ok", f"It names the colour in a {'picture' if self._sees else 'note'}."
        remedy = "Use a vision-language model" if self._sees else "Use an instruction-tuned model"
        return "failed", f"Asked the colour of a green circle, it said {reply[:80]!r}. {remedy}."

    async def _logprobs(self) -> Verdict:
        answer = await self._ask_colour("yellow", COLOURS)
        if not self._endpoint.has_logprobs:
            return "warning", "None are usable, so its stated confidence stands in. vLLM gives real ones."
        # A small model without eyes is known to pick letters badly, so it answers in words.
        if answer.text != "yellow" and (self._sees or (await self._agent.size()).picks_letters):
            return (
                "warning",
                f"They work, but it chose {answer.text} for a yellow circle. Use a larger model.",
            )
        return "ok", f"It gives the right option a probability of {answer.odds[COLOURS.index('yellow')]:.2f}."

    async def _json(self) -> Verdict:
        values = {"question": "What colour is the circle?", "count": 1}
        prompt = Prompt("global/localise", values, notes=["An empty wall.", "A blue circle."])
        try:
            await self._agent.fill(Meter(), prompt, Selection, 100)
        except ModelOutputError:
            return "warning", "Its JSON is malformed. For the global agent, set SIZE=small, which needs none."
        return "ok", "It fills in a schema."

    async def _calls_tools(self, reasoner: Reasoner) -> Verdict:
        """Two turns, since a server may refuse the first one's call or thoughts when they come back."""
        asked = Told("Search the video for a red kite.")
        conversation = Conversation("Use the tool.", [described("search", Search)], [asked])
        calls = calls_in(reply := await reasoner.take_turn(Meter(), conversation))
        if not any(call.name == "search" and "kite" in call.arguments.lower() for call in calls):
            return "failed", (
                f"Asked for a tool call, it said {reply.text[:80]!r}. Give the server its model's tool "
                "parser, or set the reasoning agent's SIZE=small, which needs no calls."
            )
        conversation.turns += [Told("A red kite is seen at 0:10.", call=call) for call in calls]
        await reasoner.take_turn(Meter(), conversation)
        way = "natively" if reply.tool_calls else "in JSON, as the server takes no native calls"
        return "ok", f"It calls tools {way}, {'and thinks' if reply.thought else 'without thinking'} first."

    async def _context(self) -> Verdict:
        profile = await self._endpoint.profile()
        tokens = profile.context_tokens
        if profile.served_tokens and profile.served_tokens < tokens:
            return "failed", f"The server takes {profile.served_tokens} tokens. Lower CONTEXT_TOKENS to that."
        frames = min(tokens // profile.tokens_per_frame, self._endpoint.config.max_images)
        room = f"{tokens} tokens" + (f", or {frames} frames" if self._sees else "")
        if profile.served_tokens:
            return "ok", f"{room}, within what the server states."
        tried = min(tokens, LONGEST_PROBE_TOKENS)
        if await self._remembers_the_start(tried):
            return "ok", f"{room}. The server states no limit; a prompt sized for {tried} was read whole."
        return "failed", (
            f"It lost the start of a prompt sized for {tried} tokens. Lower CONTEXT_TOKENS, or give the "
            "server a longer context (OLLAMA_CONTEXT_LENGTH on Ollama)."
        )

    async def _ask_colour(self, colour: str, options: tuple[str, ...]) -> Answer:
        question = Question("What colour is the circle?", options)
        if self._sees:
            frames = [Frame(0.0, _circle(colour))]
            return await self._agent.answer(
                Meter(), "global/look", question, frames=frames, on_token=lambda _: None
            )
        notes = [f"A {colour} circle is shown."]
        return await self._agent.answer(
            Meter(), "reasoning/answer", question, notes=notes, on_token=lambda _: None
        )

    async def _remembers_the_start(self, tokens: int) -> bool:
        """Ollama drops the first parts of a long prompt without an error."""
        reply_tokens = min(THINKING_TOKENS, tokens // 2) if self._endpoint.thinks else 32
        filler = "A man walks down the road. "
        count = (tokens - reply_tokens - 64) * BYTES_PER_TOKEN // len(filler)
        texts = [
            "The boat is named Marigold.\n",
            filler * count,
            "\nWhat is the boat named? Give the name only.",
        ]
        parts = [{"type": "text", "text": text} for text in texts]
        reply = await self._endpoint.complete(Call([{"role": "user", "content": parts}], reply_tokens))
        return "marigold" in reply.text.lower()


def _circle(colour: str) -> bytes:
    picture, file = Image.new("RGB", (512, 288), "white"), io.BytesIO()
    ImageDraw.Draw(picture).circle((256, 144), 120, colour)
    picture.save(file, "JPEG")
    return file.getvalue()
