"""The reasoning agent compresses, judges and gives the answer."""

from collections.abc import Sequence
from string import ascii_uppercase

from agents.errors import ContextOverflowError, EndpointError, ModelOutputError
from agents.llm.completion import Completion
from agents.llm.conversation import Conversation, WrittenCalls
from agents.llm.dialects import Call
from agents.llm.endpoint import Endpoint, NoToolCallsError, OnToken, TooManyImagesError
from agents.llm.output import Odds
from agents.llm.prompt import Prompt
from agents.meter import Meter
from agents.options import option_named
from agents.question import Answer, Question
from agents.roles.agent import TEMPERATURES, Agent
from memory.files.frames import Frame

TURN_TOKENS = 8192  # for its thoughts and its calls


class Reasoner(Agent):
    role = "reasoning"

    def __init__(self, endpoint: Endpoint, *, sees: bool, thinks: bool = True) -> None:
        super().__init__(endpoint)
        self.sees = sees
        """Whether it may be sent frames."""
        self.thinks = thinks

    async def take_turn(self, meter: Meter, conversation: Conversation) -> Completion:
        """Think, and then call tools or reply in words. The turn is added to the conversation."""
        endpoint, failure = self.endpoint, EndpointError()
        for temperature in TEMPERATURES:
            profile = await self.profile()
            native = endpoint.has_tool_calls is not False
            max_tokens = min(TURN_TOKENS, profile.context_tokens // 4)
            meter.cut_short |= min(conversation.frame_count, endpoint.config.max_images) > meter.frames_left
            meter.overflowed |= conversation.fit(
                tokens=profile.context_tokens - max_tokens,
                frames=int(min(endpoint.config.max_images, meter.frames_left)),
                tokens_per_frame=profile.tokens_per_frame,
            )
            meter.charge(conversation.frame_count)
            call = Call(
                conversation.messages(native=native),
                max_tokens,
                temperature,
                schema=None if native else WrittenCalls.model_json_schema(),
                tools=conversation.tools if native else (),
                think=self.thinks and not isinstance(failure, ModelOutputError),  # it thought too long
            )
            try:
                reply = await endpoint.complete(call)
            except (NoToolCallsError, TooManyImagesError) as error:
                failure = error
            except ContextOverflowError as error:
                endpoint.shrink_context(conversation.tokens(profile.tokens_per_frame) + max_tokens)
                failure = error
            except EndpointError as error:
                raise self._named(error) from None
            else:
                meter.add_tokens(reply.prompt_tokens, reply.completion_tokens)
                if reply.text or reply.tool_calls:
                    conversation.turns.append(reply)
                    return reply
                failure = ModelOutputError(f"{profile.model} kept giving an empty reply. Use another model.")
        raise self._named(failure)

    async def compress(
        self, meter: Meter, notes: Sequence[str], question: str | None, max_tokens: int
    ) -> str:
        return await self.write(
            meter, Prompt("reasoning/compress", {"question": question}, notes=notes), max_tokens
        )

    async def conclude(
        self,
        meter: Meter,
        question: Question,
        notes: Sequence[str],
        frames: Sequence[Frame] = (),
        on_token: OnToken | None = None,
    ) -> Answer:
        """The final answer. A small model is asked for a letter only if its words name no option."""
        if (
            question.options
            and not (await self.size()).picks_letters
            and meter.has_room(frames=2 * len(frames), calls=2)
        ):
            values = {"question": question.text, "options": question.options}
            text = await self.write(meter, Prompt("reasoning/pick", values, frames, notes), 40)
            if (index := option_named(text, question.options)) is not None:
                return Answer(question.options[index], ascii_uppercase[index])
        return await self.answer(
            meter, "reasoning/answer", question, frames=frames, notes=notes, on_token=on_token
        )

    async def affirms(self, meter: Meter, question: str, notes: Sequence[str]) -> Odds:
        return await self.yes_or_no(meter, Prompt("reasoning/polar", {"question": question}, notes=notes))

    async def suffices(self, meter: Meter, question: Question, notes: Sequence[str]) -> Odds:
        return await self.yes_or_no(
            meter, Prompt("reasoning/judge", {"question": question.text}, notes=notes)
        )
