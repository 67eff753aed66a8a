"""Questions about who spoke, and the speaker whose words a question asks for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from agents.footage import Footage, IndexScores
from agents.inquiry import Inquiry
from agents.numbers import SPELT
from agents.question import Answer, Evidence, Finding
from agents.strategies.wording import Wording, read
from agents.strategies.wording.words import ORDINALS, SPEECH, content_words, is_grammar
from agents.tools.mentions import mentions
from agents.tools.read import texts_in
from memory.records import Hit, Passage

SURENESS = 0.8
CLOSE = 0.45  # the index's score from which a passage says what a question does in other words
_SPEAKS = rf"(?:{SPEECH.pattern}|\b(?:talk|speak|think|answer|repl[yi]|respon[ds]|propos|promis)\w*)"
_THEN_SPEAKS = (
    rf"(?=(?: (?:first|last|ever|also|then|really|actually|just|not|to|ha[sd]|have|is|was))* {_SPEAKS})"
)
_WHO_SAID = re.compile(rf"(?:who|which speaker)(?: is| was| first)? {_SPEAKS}(?P<rest>.*)")
_ROSTER = re.compile(
    r"(?:who (?:is |are |was |were )?(?:speak\w*|spoke|talk\w*|the speakers?)|list (?:all )?the speakers|"
    r"how many (?:different )?(?:speakers|voices|people (?:are |were )?(?:speak\w*|spoke|talk\w*)))"
    r"(?: (?:the )?(?P<rank>first|last|most)\b)?(?P<rest>.*)"
)
_STRANGER = re.compile(r"\W*(?i:what (?:did|does)) ((?i:speaker) \w+|[A-Z]\w+(?: [A-Z]\w+)?) say\b")
_UNNAMED = re.compile(r"Speaker \d+")


@dataclass(frozen=True)
class Speech:
    """Cues that have a speaker, in order of time within each video."""

    cues: Sequence[tuple[Footage, Passage]]

    @classmethod
    def for_question(cls, inquiry: Inquiry, wording: Wording) -> "Speech":
        """Empty if the question is not about speaking."""
        asked = re.search(_SPEAKS, wording.text) or _ROSTER.match(wording.text)
        cues = ((f, cue) for f in inquiry.scope if asked for cue in texts_in(f, f.span, ["speech"]))
        return cls([(footage, cue) for footage, cue in cues if cue.speaker])

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(cue.speaker for _, cue in self.cues if cue.speaker))

    def by(self, *names: str) -> "Speech":
        return Speech([(footage, cue) for footage, cue in self.cues if cue.speaker in names])

    def within(self, place: Hit | Evidence) -> "Speech":
        """The cues that a passage is made of."""
        video_id = place.video_id if isinstance(place, Hit) else place.video.id
        near = ((f, cue) for f, cue in self.cues if cue.overlaps(place) and f.video.id == video_id)
        return Speech([(footage, cue) for footage, cue in near if cue.words in place.text])


def asked_of(inquiry: Inquiry, wording: Wording, speech: Speech) -> tuple[Speech, Wording] | None:
    """What the speaker said of whom a question asks, and the question with "they" for their name."""
    found: dict[tuple[int, int], list[str]] = {}
    for name, alias in _aliases(speech.names, ordinals=len(inquiry.scope) == 1):
        who = rf"(?:the )?(?<!\w){alias}"
        if place := re.search(rf"(?<=according to ){who}(?!\w)|{who}{_THEN_SPEAKS}", wording.text):
            found.setdefault(place.span(), []).append(name)
    if not found:
        return None
    start, end = min(found, key=lambda span: (span[1], span[0]))  # the first name, at its fullest
    return speech.by(*found[start, end]), read(f"{wording.text[:start]}they{wording.text[end:]}")


def about_speakers(
    inquiry: Inquiry, wording: Wording, speech: Speech, scores: Sequence[IndexScores]
) -> Finding | None:
    """Who speaks, who said something, or that nobody has the name that is asked about."""
    names = speech.names
    if not names or inquiry.question.options:
        return None
    if (roster := _ROSTER.match(wording.text)) and not content_words(roster["rest"]):
        # "Speaker 1" does not say who someone is, though their words or the picture may.
        telling = wording.form == "count" or roster["rank"] or not all(map(_UNNAMED.fullmatch, names))
        return _roster(inquiry, speech, roster["rank"]) if telling and len(inquiry.scope) == 1 else None
    if len(names) < 2:
        return None
    if (asked := _WHO_SAID.match(wording.text)) and (words := content_words(asked["rest"])):
        finding = _who_said(inquiry, speech, " ".join(words), scores)
        if finding or not re.match(r"who (?:sa|mention)", wording.text):  # "who talks on the phone?" is seen
            return finding
        return Finding.nothing("unknown", "I could not tell: I did not find those words.", 0.3)
    stranger = _STRANGER.match(inquiry.question.text)
    if stranger and content_words(stranger[1]) and not _is_spoken_of(inquiry, stranger[1]):
        text = f"No speaker there is named {stranger[1]}. The speakers are {listed(names)}."
        return Finding.nothing("not_found", text, SURENESS)
    return None


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _aliases(names: Sequence[str], *, ordinals: bool) -> Iterator[tuple[str, str]]:
    """Patterns for each name: whole, with its number in either form, one word of it, or "second speaker"."""
    for index, name in enumerate(names):
        words = re.findall(r"\w+", name.lower())
        yield name, re.escape(name.lower())
        if words:
            yield name, r"\W*".join(map(_either_form, words))
        yield from (
            (name, w) for w in words if w.isalpha() and not (is_grammar(w) or w in ("speaker", *SPELT))
        )
        ranks = (word for word, rank in ORDINALS.items() if ordinals and rank == index)
        yield from ((name, f"{rank} speaker") for rank in ranks)


def _either_form(word: str) -> str:
    forms = ((spelt, str(number)) for spelt, number in SPELT.items())
    return f"(?:{'|'.join(next((pair for pair in forms if word in pair), [word]))})"


def _is_spoken_of(inquiry: Inquiry, name: str) -> bool:
    """As in a lecture that tells what Darwin said."""
    named = not name.lower().startswith("speaker")
    return named and bool(mentions(inquiry, name, "speech") or mentions(inquiry, name, "screen"))


def _roster(inquiry: Inquiry, speech: Speech, rank: str | None) -> Finding:
    names, text = speech.names, None
    if rank == "most":
        names = [max(names, key=lambda name: sum(cue.length_s for _, cue in speech.by(name).cues))]
    elif rank:
        speech = Speech([speech.cues[ORDINALS[rank]]])
        names = speech.names
    else:
        text = f"{len(names)} speaker{'s' * (len(names) > 1)}: {listed(names)}."
    firsts = (speech.by(name).cues[0] for name in names)
    citations = [inquiry.cite(footage, cue, cue.text, source="speech") for footage, cue in firsts]
    return Finding(Answer(text or f"{names[0]}."), citations, confidence=SURENESS, exhaustive=True)


def _who_said(inquiry: Inquiry, speech: Speech, words: str, scores: Sequence[IndexScores]) -> Finding | None:
    hits = [hit for one in scores for hit in one.passages if hit.source == "speech" and hit.score >= CLOSE]
    places = mentions(inquiry, words, "speech") or sorted(hits, key=lambda hit: -hit.score)[:1]
    said = Speech([cue for place in places for cue in speech.within(place).cues])
    firsts = [(footage, cue) for name in said.names for footage, cue in said.by(name).cues[:1]]
    citations = [inquiry.cite(footage, cue, cue.text, source="speech") for footage, cue in firsts]
    quotes = (
        f'{cue.speaker}, {inquiry.place(place)}: "{cue.words}"'
        for (_, cue), place in zip(firsts, citations, strict=True)
    )
    return Finding(Answer(" ".join(quotes)), citations, confidence=SURENESS) if firsts else None
