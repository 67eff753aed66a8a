"""What every agent can do with its endpoint: write prose, choose a label, or fill in a JSON shape."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from string import ascii_uppercase
from typing import Any, TypeVar

from agents.errors import ContextOverflowError, EndpointError, ModelOutputError
from agents.llm.adapter import Adapter
from agents.llm.dialects import Call
from agents.llm.endpoint import Completion, Endpoint, OnToken, Profile, TooManyImagesError
from agents.llm.output import Odds, Reply, read_json, read_odds, read_text
from agents.llm.prompt import Prompt, fingerprint, source
from agents.llm.size import Size
from agents.meter import Meter
from agents.question import Answer, Question
from memory.files.frames import Frame

Result = TypeVar("Result")
TEMPERATURES = (0.0, 0.4, 0.8)  # one for each attempt: a greedy retry would only say the same again
THINKING_TOKENS = 2048
ANSWER_TOKENS = 60
DECLINED = "NOT SHOWN"
STATE_CONFIDENCE = "\nAfter it, write how sure you are, as a number from 0 to 100."


class Agent:
    role = "agent"

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint

    @property
    def adapter(self) -> Adapter | None:
        return self.endpoint.config.adapter

    async def profile(self) -> Profile:
        try:
            return await self.endpoint.profile()
        except EndpointError as error:
            raise self._named(error) from None

    async def size(self) -> Size:
        return (await self.profile()).size

    async def made_by(self, *templates: str) -> str:
        """Names the model and the prompts behind something stored, so that it is seen to be stale."""
        return f"{(await self.profile()).model}@{fingerprint(map(source, templates))}"

    async def write(
        self, meter: Meter, prompt: Prompt, max_tokens: int, on_token: OnToken | None = None
    ) -> str:
        """`max_tokens` suits a small model; a large one gets more."""
        max_tokens *= (await self.size()).length_factor
        return await self._ask(meter, prompt, read_text, max_tokens, on_token)

    async def fill(self, meter: Meter, prompt: Prompt, shape: type[Reply], max_tokens: int) -> Reply:
        schema = shape.model_json_schema()
        return await self._ask(
            meter, prompt, lambda reply: read_json(reply, shape), max_tokens, schema=schema
        )

    async def choose(self, meter: Meter, prompt: Prompt, labels: Sequence[str]) -> Odds:
        embedded = (await self.profile()).dialect == "embedded"
        stated = not self.endpoint.has_logprobs
        asked = replace(prompt, suffix=STATE_CONFIDENCE) if stated else prompt
        max_tokens = 1 if embedded else 32 if stated else 8
        odds = await self._ask(
            meter, asked, lambda reply: read_odds(reply, labels), max_tokens, labels=labels
        )
        self.endpoint.has_logprobs = odds.from_logprobs or embedded
        if not (stated or self.endpoint.has_logprobs) and meter.affords(frames=len(prompt.frames), calls=1):
            return await self.choose(meter, prompt, labels)  # now with its confidence
        return odds

    async def answer(
        self,
        meter: Meter,
        template: str,
        question: Question,
        *,
        frames: Sequence[Frame] = (),
        notes: Sequence[str] = (),
        on_token: OnToken | None = None,
        stamp_digits: int = 0,
    ) -> Answer:
        """Choose among the options, or answer in words. Only a large model is trusted to decline."""
        values = {
            "question": question.text,
            "options": question.options,
            "wants_all": question.wants_all,
            "may_decline": (await self.size()).judges_alone,
        }
        prompt = Prompt(template, values, frames, notes, stamp_digits)
        if not question.options:
            max_tokens = ANSWER_TOKENS * (await self.size()).length_factor
            return await self._ask(meter, prompt, _read_answer, max_tokens, on_token, scored=not on_token)
        odds = await self.choose(meter, prompt, list(ascii_uppercase[: len(question.options)]))
        return Answer(question.option(odds.best), odds.best, list(odds.probabilities.values()))

    async def yes_or_no(self, meter: Meter, prompt: Prompt) -> Odds:
        return await self.choose(meter, prompt, ["Yes", "No"])

    async def _ask(
        self,
        meter: Meter,
        prompt: Prompt,
        read: Callable[[Completion], Result],
        max_tokens: int,
        on_token: OnToken | None = None,
        **wanted: Any,
    ) -> Result:
        failure: EndpointError
        if self.endpoint.thinks:
            max_tokens = await self._with_room_to_think(max_tokens)
        for temperature in TEMPERATURES:
            profile = await self.profile()
            fitted = prompt.fitted(
                tokens=profile.context_tokens - max_tokens,
                frames=self._frames_allowed(meter, prompt.frames),
                tokens_per_frame=profile.tokens_per_frame,
            )
            meter.charge(len(fitted.frames))
            meter.overflowed |= fitted.notes != prompt.notes
            stream = on_token is not None and temperature == 0
            call = Call(
                fitted.messages(),
                max_tokens,
                temperature,
                stream=stream,
                background=meter.background,
                tuned=prompt.tuned,
                **wanted,
            )
            try:
                completion = await self.endpoint.complete(call, on_token)
            except ContextOverflowError as error:
                if not isinstance(error, TooManyImagesError):
                    self.endpoint.shrink_context(fitted.tokens(profile.tokens_per_frame))
                failure = error
                continue
            except EndpointError as error:
                raise self._named(error) from None
            meter.add_tokens(completion.prompt_tokens, completion.completion_tokens)
            try:
                return read(completion)
            except ValueError as error:
                failure = ModelOutputError(
                    f"{profile.model} kept giving {error}. Try again, or use another model."
                )
                if completion.finish_reason == "length" and not completion.text:  # it thought until the limit
                    max_tokens = await self._with_room_to_think(max_tokens)
        raise self._named(failure)

    async def _with_room_to_think(self, max_tokens: int) -> int:
        return min(max_tokens + THINKING_TOKENS, (await self.profile()).context_tokens // 2)

    def _frames_allowed(self, meter: Meter, frames: Sequence[Frame]) -> int:
        wanted = min(len(frames), self.endpoint.config.max_images)
        meter.cut_short |= wanted > meter.frames_left
        return int(min(wanted, max(1, meter.frames_left)))

    def _named(self, error: EndpointError) -> EndpointError:
        return type(error)(f"The {self.role} agent failed. {error}")


def _read_answer(completion: Completion) -> Answer:
    text = read_text(completion)
    declined = text.strip("*\"' ").upper().startswith(DECLINED)
    return Answer(text, declined=declined, likelihood=completion.likelihood)
