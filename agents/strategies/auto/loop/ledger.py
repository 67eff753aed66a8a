"""Runs the reasoner's calls and numbers the evidence that they return. Nothing else can be cited."""

import json
from dataclasses import dataclass, field

from pydantic import ValidationError

from agents.concurrency import together
from agents.errors import BudgetSpentError
from agents.inquiry import Inquiry
from agents.llm.completion import ToolCall
from agents.llm.conversation import Told
from agents.llm.prompt import lettered
from agents.notes import time_of_day
from agents.question import Evidence
from agents.tools.arguments import ARGUMENTS, complaint
from agents.tools.registry import run_tool
from agents.tools.result import ToolError
from agents.tools.sampling import SHORT_S
from motion.errors import MediaError
from motion.times import clock, length

LOOKED_AT_S, READ_S = 180.0, 300.0  # a scope this short is given whole at the start
OPENING_FRAMES = 18
FIRST_HITS = 6
HISTORY_TURNS = 5


@dataclass
class Ledger:
    inquiry: Inquiry
    evidence: list[Evidence] = field(default_factory=list)
    summaries: list[str] = field(default_factory=list)
    used: dict[str, None] = field(default_factory=dict)
    """The names of the tools that gave a result, in order."""
    opening_turns: int = 0

    async def run(self, call: ToolCall) -> Told:
        """A call that cannot be served is told why, and the loop goes on."""
        if not (shape := ARGUMENTS.get(call.name)):
            return Told(f"Not run. Call one of {', '.join(ARGUMENTS)}, or `answer` alone.", call=call)
        try:
            result = await run_tool(self.inquiry, call.name, shape.model_validate_json(call.arguments))
        except ValidationError as error:
            return Told(complaint(error), call=call)
        except (ToolError, MediaError) as error:
            return Told(str(error), call=call)
        except BudgetSpentError:
            return Told("Not run: the budget has no room for it.", call=call)
        self.used[call.name] = None
        self.summaries.append(result.summary)
        numbered = list(enumerate(result.evidence, len(self.evidence) + 1))
        self.evidence += result.evidence
        lines = [result.summary, *(self._line(number, item) for number, item in numbered)]
        frames = [(f"[{n}] at {f.time_s:.1f} s:", f) for n, item in numbered for f in item.frames]
        return Told("\n".join(lines), frames, call)

    def checked(self) -> str:
        """What stands behind a denial."""
        frames = len({(item.video.id, frame.time_s) for item in self.evidence for frame in item.frames})
        done = {
            "search": "searched the index",
            "look": f"looked at {frames or self.inquiry.meter.frames} frames",
            "find_all": "checked the likeliest windows",
            "read": "read the speech and screen text",
            "motion": "read the measured motion",
        }
        *most, last = [done[name] for name in done if name in self.used] or ["read the summaries"]
        return f"I {', '.join(most)}{' and ' * bool(most)}{last}."

    def _line(self, number: int, item: Evidence) -> str:
        video = f"video {item.video.id}, " * (len(self.inquiry.whole_scope) > 1)
        place = f"{item.start_s:.1f}-{item.end_s:.1f} s = {clock(item.start_s)}-{clock(item.end_s)}"
        place += f"{time_of_day(item.video, item)}, lasts {length(item.length_s)}"
        return f"[{number}] {video}{place}, {item.source}: {json.dumps(item.text, ensure_ascii=False)}"


async def opening(inquiry: Inquiry, ledger: Ledger) -> list[Told]:
    """The question, with the calls that nearly any question needs already made."""
    question, first = inquiry.question, inquiry.scope[0]
    length_s = first.span.length_s if len(inquiry.scope) == 1 else float("inf")
    calls: dict[str, dict[str, object]] = {"overview": {}}
    if length_s <= READ_S:
        calls["read"] = {}
    pictured = any(footage.video.info.has_video for footage in inquiry.scope)
    if length_s > (SHORT_S if pictured else READ_S):
        calls["search"] = {"query": question.text, "limit": FIRST_HITS}
    if pictured and length_s <= LOOKED_AT_S and inquiry.meter.has_room(frames=0, calls=2 - inquiry.sees):
        count = min(OPENING_FRAMES, 3 + int(2 * length_s)) if length_s <= SHORT_S else 2 * OPENING_FRAMES
        calls["look"] = {"question": question.text, "frames": count}
    results = await together(*(ledger.run(ToolCall("", name, json.dumps(calls[name]))) for name in calls))
    lines = [
        f"Earlier question: {asked}\nIts answer: {said}" for asked, said in question.history[-HISTORY_TURNS:]
    ]
    lines.append(f"Question: {question.text}")
    lines += [f"Options:\n{lettered(question.options)}"] * bool(question.options)
    ledger.opening_turns = len(results) + 1
    return [*results, Told("\n".join(lines))]
