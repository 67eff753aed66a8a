"""A large reasoner drives the tools: while the budget lasts, it thinks, calls tools and reads."""

from agents.concurrency import together
from agents.inquiry import Inquiry
from agents.llm.conversation import Conversation, Told, calls_in
from agents.llm.prompt import Prompt
from agents.question import Finding
from agents.strategies.auto.loop.conclusion import ANSWER, Conclusion, Judge
from agents.strategies.auto.loop.ledger import Ledger, opening
from agents.tools.arguments import ARGUMENTS, described

TOOLS = [described(name, shape) for name, shape in (ARGUMENTS | {ANSWER: Conclusion}).items()]
MOST_TURNS = 12
MOST_CALLS = 8  # in one turn
LAST_TURN = "The budget is spent. Call `answer` now, with what you have."
TOO_MANY = f"Not run: make at most {MOST_CALLS} calls in a turn."


async def tool_loop(inquiry: Inquiry) -> Finding:
    meter, reasoner = inquiry.meter, inquiry.team.reasoner
    inquiry.sees = reasoner.sees
    ledger = Ledger(inquiry)
    judge = Judge(inquiry, ledger)
    conversation = Conversation(Prompt("reasoning/drive").text(), TOOLS, [*await opening(inquiry, ledger)])
    for turns_left in reversed(range(MOST_TURNS)):
        if last := not (turns_left and meter.has_room(frames=0, calls=3)):
            conversation.turns.append(Told(LAST_TURN))
            meter.cut_short |= len(conversation.turns) > ledger.opening_turns + 1
        inquiry.note("reason", f"Reasoning over {len(ledger.evidence)} pieces of evidence")
        reply = await reasoner.take_turn(meter, conversation)
        calls = calls_in(reply)
        if all(call.name == ANSWER for call in calls):
            outcome = judge.weigh(calls[0] if calls else reply.text, last=last)
            if isinstance(outcome, Finding):
                return outcome
            conversation.turns += [Told(outcome, call=call) for call in calls] or [Told(outcome)]
        elif last:
            break
        else:
            conversation.turns += await together(*map(ledger.run, calls[:MOST_CALLS]))
            conversation.turns += [Told(TOO_MANY, call=call) for call in calls[MOST_CALLS:]]
    meter.cut_short = True
    return Finding.nothing("unknown", "I could not tell.")
