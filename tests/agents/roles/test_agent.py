import pytest

from agents.errors import BudgetSpentError, ContextOverflowError, EndpointError, ModelOutputError
from agents.meter import Budget, Meter
from agents.question import Question
from agents.roles.caption_agent import CaptionAgent
from agents.roles.global_agent import GlobalAgent
from tests.providers import Provider, Vllm, frames, image_count, synchronous


@synchronous
async def test_an_option_is_chosen_with_its_probability():
    server = Vllm(reply=lambda body: "B")
    question = Question("Which?", ["cat", "dog", "cow"])
    answer = await GlobalAgent(server.endpoint()).answer(Meter(), "global/look", question, frames=frames(1))
    assert (answer.text, answer.choice, answer.odds[1]) == ("dog", "B", pytest.approx(0.8))
    assert server.bodies[0]["structured_outputs"] == {"choice": ["A", "B", "C", " A", " B", " C"]}


@pytest.mark.parametrize(("reply", "declined"), [("**Not shown.**", True), ("A dog.", False)])
@synchronous
async def test_a_model_may_decline(reply, declined):
    agent = GlobalAgent(Vllm(reply=lambda body: reply).endpoint())
    assert (await agent.answer(Meter(), "global/look", Question("What?"))).declined is declined


@synchronous
async def test_blank_replies_end_in_an_error_that_names_the_agent():
    server, meter = Provider(reply=lambda body: "  "), Meter()
    with pytest.raises(ModelOutputError, match=r"The caption agent failed.*empty reply"):
        await CaptionAgent(server.endpoint()).caption(meter, frames(2))
    assert (meter.model_calls, meter.frames) == (3, 6)


@synchronous
async def test_a_prompt_that_cannot_fit_ends_in_an_error():
    with pytest.raises(ContextOverflowError, match="longer context"):
        await GlobalAgent(Vllm(context=2048).endpoint()).answer(
            Meter(), "global/look", Question("why " * 9000)
        )


@synchronous
async def test_frames_are_not_quietly_left_out_for_a_model_that_takes_none():
    with pytest.raises(EndpointError, match="At most 0 image"):
        await CaptionAgent(Vllm(max_images=0).endpoint()).caption(Meter(), frames(2))


@synchronous
async def test_the_budget_thins_the_frames_and_then_stops_the_calls():
    server, meter = Vllm(), Meter(Budget(frames=5))
    agent = CaptionAgent(server.endpoint())
    await agent.caption(meter, frames(20))
    with pytest.raises(BudgetSpentError):
        await agent.caption(meter, frames(1))
    assert [image_count(body) for body in server.bodies] == [5] and meter.cut_short


@synchronous
async def test_the_last_call_of_a_budget_is_answered_even_without_logprobs():
    odds = await GlobalAgent(Provider().endpoint()).shows(Meter(Budget(model_calls=1)), "a door", [])
    assert odds.best == "Yes"


@synchronous
async def test_what_is_stored_names_its_model_and_its_prompts():
    one, other = (GlobalAgent(Provider(model=name).endpoint()) for name in ("one", "other"))
    stamps = [await agent.made_by(t) for agent in (one, other) for t in ("global/title", "global/video")]
    assert len(set(stamps)) == 4 and stamps[0] == await one.made_by("global/title")
