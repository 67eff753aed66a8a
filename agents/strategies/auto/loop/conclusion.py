"""The reasoner's last call, and the checks that it must pass to become the reply."""

import re
from dataclasses import dataclass, replace
from functools import partial
from string import ascii_uppercase

from pydantic import BaseModel, Field, ValidationError

from agents.inquiry import Inquiry
from agents.llm.completion import ToolCall
from agents.options import option_named
from agents.question import Answer, Evidence, Finding, Verdict
from agents.strategies.auto.loop.ledger import Ledger
from agents.strategies.support import unsupported
from agents.strategies.wording import is_english, opening_verdict
from agents.tools.arguments import complaint
from memory.records import Span

ANSWER = "answer"
SHORTEST_S = 1.0
_MARK = re.compile(r"\s*\[(\d{1,4})\]")


class Cited(BaseModel):
    evidence: int = Field(description="Its number.")
    start_s: float | None = Field(default=None, description="Narrows it to the moment that shows the answer.")
    end_s: float | None = None
    shows: str = Field(default="", description="For a picture, a few words on what is seen.")


class Conclusion(BaseModel):
    """End with the answer. Each name, number and time in it must be in the evidence, or follow from it."""

    verdict: Verdict = Field(
        description="`yes` or `no` for a yes-or-no question; `not_found` if the question assumes something "
        "that is not there; `unknown` if the evidence does not tell; otherwise `answered`."
    )
    answer: str = Field(
        min_length=1,
        description="A plain sentence or two in the language of the question. Write positions as 1:05, and "
        "add the time of day where that is known and asked for. Say so if a list or count may be partial.",
    )
    citations: list[Cited] = Field(
        default=[],
        description="Best first. For when or how long, exactly the event. None for what never appears.",
    )
    choice: str | None = Field(default=None, description="The letter, where there are options.")
    confidence: float | None = Field(
        default=None, ge=0, le=1, description="How likely the answer is to be right."
    )


@dataclass
class Judge:
    inquiry: Inquiry
    ledger: Ledger
    sent_back: bool = False

    def weigh(self, reply: ToolCall | str, *, last: bool) -> Finding | str:
        """The finding, or else what the reasoner must mend. Its claims are sent back only once."""
        try:
            conclusion = (
                _in_prose(reply)
                if isinstance(reply, str)
                else Conclusion.model_validate_json(reply.arguments)
            )
        except ValidationError as error:
            return complaint(error)
        cited = [item for one in conclusion.citations if (item := self._evidence(one))]
        fault = self._fault(conclusion, cited)
        if fault and not (last or self.sent_back):
            self.sent_back = True
            self.inquiry.note("check", fault)
            return f"{fault} Make more calls if needed, then call `answer`."
        choice = self._choice(conclusion)
        if fault:
            self.inquiry.note("check", fault)
            return Finding(
                Answer("I could not tell: the evidence did not bear out an answer.", choice), (), "unknown"
            )
        verdict, text = conclusion.verdict, _MARK.sub("", conclusion.answer).strip()
        if verdict in ("yes", "no") and is_english(self.inquiry.question.text):
            text = text if re.match(rf"\W*{verdict}\b", text, re.IGNORECASE) else f"{verdict.title()}. {text}"
        if verdict in ("no", "not_found"):
            text = f"{text} {self.ledger.checked()}"
        exhaustive = verdict == "no" or "find_all" in self.ledger.used
        return Finding(Answer(text, choice), cited, verdict, conclusion.confidence, exhaustive)

    def _evidence(self, cited: Cited) -> Evidence | None:
        if not 1 <= cited.evidence <= len(self.ledger.evidence):
            return None
        item = self.ledger.evidence[cited.evidence - 1]
        start_s = item.start_s if cited.start_s is None else cited.start_s
        span = Span(start_s, item.end_s if cited.end_s is None else cited.end_s)
        span = (span.widened(SHORTEST_S / 2) if span.length_s == 0 else span).within(item)
        text = (item.source == "picture" and cited.shows) or item.text
        return replace(item, start_s=span.start_s, end_s=span.end_s, text=text) if span.length_s > 0 else None

    def _fault(self, conclusion: Conclusion, cited: list[Evidence]) -> str:
        if conclusion.verdict in ("not_found", "unknown"):
            return ""
        if len(cited) < len(conclusion.citations) and not (self.sent_back and cited):
            return "A citation names no evidence that a tool returned, or lies outside its range."
        if not cited:
            return "" if conclusion.verdict == "no" else "The answer cites no evidence."
        question, ledger = self.inquiry.question, self.ledger
        known = [question.text, *question.options, *(text for turn in question.history for text in turn)]
        known += [*ledger.summaries, *(item.text for item in ledger.evidence)]
        seen = any(item.frames for item in cited)
        text = _MARK.sub("", conclusion.answer)
        check = partial(unsupported, text, known, names=is_english(text) and not seen, numbers=not seen)
        whole = [ledger.evidence[one.evidence - 1] for one in conclusion.citations if self._evidence(one)]
        claims = [claim for claim in check(cited) if claim in check(whole)]
        return (
            f"No citation covers: {', '.join(claims)}. Cite what shows it, or leave it out." if claims else ""
        )

    def _choice(self, conclusion: Conclusion) -> str | None:
        if not (options := self.inquiry.question.options):
            return None
        letter = (conclusion.choice or "").strip(" .()").upper()
        if letter in list(ascii_uppercase[: len(options)]):
            return letter
        index = option_named(conclusion.choice or conclusion.answer, options)
        return None if index is None else ascii_uppercase[index]


def _in_prose(text: str) -> Conclusion:
    """Words with [numbers] of evidence in them will do for the call."""
    cited = [Cited(evidence=int(number)) for number in dict.fromkeys(_MARK.findall(text))]
    return Conclusion(verdict=opening_verdict(text), answer=text, citations=cited)
