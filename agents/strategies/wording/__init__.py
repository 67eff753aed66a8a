"""Reads an English question by its grammar: the form that its answer takes, and what it speaks of."""

import re
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

from textblob.en import lexicon

from agents.question import Verdict
from agents.strategies.wording.phrases import subject_of, things_in
from agents.strategies.wording.words import (
    ASKING,
    AUXILIARIES,
    DO,
    FUNCTION_WORDS,
    META,
    ORDERS,
    ORDINALS,
    PRONOUNS,
    SETTINGS,
    SPEECH,
    WRITING,
    content_words,
    is_grammar,
    word_set,
    words_of,
)

Form = Literal["yes_no", "time", "duration", "count", "videos", "words"]


_FILLER = re.compile(
    r"^\W*(?:(?:and|so|but|ok|okay|hey|hi|um|also|then|please|pls|just)\W+)*"
    r"(?:(?:(?:can|could|would) (?:you|u) (?:please )?(?=tell|find|show|list|count|give|describe|summari))?"
    r"(?:tell me|do you know|i (?:want|need) to know) (?=wh|how|if))?"
)
_CONTRACTED = re.compile(r"\b(what|who|where|when|how|there|that|he|she)'?s\b")
_OF_THE_WHOLE = re.compile(r"\bsummar|\bsum up\b|\boverview\b|^what is (?:it|this|that|the)\b.* about\W*$")
_ORDINAL = re.compile(
    rf"(?<!\ba )(?<!\bwhich )(?<!\bwhat )\b({'|'.join(ORDINALS)})\b(?! for\b|\W*$)(?<!\bit last) *(.*)"
)
# Elsewhere these name something: "who is following him?", "is she closing the round door?"
_PLAINER = {"of the following": "of these", "opening": "first", "closing": "last", "round": "around"}
_FRAMING = re.compile(
    r"\bof the following\b|\b(?:opening|closing)(?= (?:scene|shot|words?|(?:few )?seconds|moments?)\b)|"
    r"\bround(?= (?:the|a|his|her|its|their|my)\b)"
)
_ASIDE = re.compile(r"[,;?!.] +(?:(?:because|since|as) )?(?:it'?s|it is|i|i'?m|we|we're|my|our)\b.*")
_PEOPLE = {"he": "a man", "she": "a woman"} | dict.fromkeys(
    ["they", "anyone", "anybody", "someone"], "a person"
)
_FORMS: dict[Form, re.Pattern[str]] = {
    "videos": re.compile(
        r"\b(?:which|what|how many)(?: of (?:the|my|these))? (?:videos?|recordings?|files?|clips?)\b"
    ),
    "duration": re.compile(
        r"\bhow (?:long|much (?:time|of (?:it|this|the video))|many (?:seconds|minutes|hours))\b"
    ),
    "count": re.compile(r"\bhow (?:many|often)\b|^count\b|\b(?:the|total) number of\b"),
    "time": re.compile(
        r"^when\b|\bwhen(?: is it)?$|\b(?:what|which) (?:time|point|moment|minute|second)\b|\btimestamps?\b|"
        r"^(?:find|show|locate|jump|skip|take me)\b|^give me (?:the )?times?\b|"
        r"^(?:give me )?(?:the )?(?:part|bit|moment|scene|shot) \w|"
        r"^where in the |"
        r"^where (?:(?:do|does|did)\b.*\b(?:(?:start|begin)$|(?:talk|mention|discuss|explain)\b))"
        r"|^where is the (?:part|bit|scene)"
    ),
}


@dataclass(frozen=True)
class Wording:
    text: str
    """In lower case, with its opening words mended."""
    form: Form
    subject: str
    """What is left once the asking is taken away. Empty for "what happens?"."""
    things: tuple[str, ...]
    """What it takes for granted to be there."""

    @property
    def sentence(self) -> str:
        return (
            self.text[:1].upper()
            + self.text[1:].rstrip("?!. ")
            + "?" * (words_of(self.text)[:1] != ["describe"])
        )

    @property
    def about_the_whole(self) -> bool:
        return (
            self.form == "words"
            and not self.subject
            and not (self.about_speech or re.search(r"\b(?:he|she|they|colou?rs?|where|who)\b", self.text))
        )

    @property
    def topic(self) -> list[str]:
        """Its own words, less those of saying and writing."""
        text = re.sub(r"^what (?:does|did|is) the \w+ (?=say(?:ing)?\W*$)", "", self.text)  # only its speaker
        return [word for word in content_words(text) if not (SPEECH.match(word) or WRITING.match(word))]

    @property
    def counts_occasions(self) -> bool:
        return self.form == "count" and bool(
            re.search(r"\b(?:times|often|occasions|scenes|shots)\b", self.text)
        )

    @property
    def counts_deeds(self) -> bool:
        """As "how many squats does he do?" may."""
        deeds = re.search(
            r"\bhow many (?:[\w-]+ (?:do|does|did) .*\b(?:do|make)\b|reps|repetitions|\w+-ups)", self.text
        )
        return self.counts_occasions or bool(deeds)

    @property
    def rank(self) -> int | None:
        """The index in order of time that "the second" or "the last" picks."""
        return ORDINALS[found[1]] if (found := _ORDINAL.search(self.text)) else None

    @property
    def ranked(self) -> str:
        """The car of "the second car"."""
        after = found[2] if (found := _ORDINAL.search(self.text)) else ""
        return next((thing for thing in things_in(["the", *words_of(after)]) if after.startswith(thing)), "")

    @property
    def awaits(self) -> bool:
        """It asks how long it is until something happens."""
        return bool(re.search(r"\bhow (?:long|many \w+)(?: \w+){0,3} (?:till|until|before)\b", self.text))

    @property
    def lists(self) -> bool:
        several = r"\b(?:list|all|every\w*)\b|^(?:what|which) \w+s (?:are|were|do|does|did|can)\b"
        return bool(re.search(several, self.text)) and not self.text.startswith(("why", "how", "where"))

    @property
    def of_clothes(self) -> bool:
        """What someone wears is several things, though one word would answer it."""
        return bool(
            re.search(r"^what (?!colou?r).*\b(?:wear|wears|wearing|(?:ha(?:ve|s)|got) on)\W*$", self.text)
        )

    @property
    def about_speech(self) -> bool:
        return bool(SPEECH.search(self.text))

    @property
    def about_sight(self) -> bool:
        """It asks whether, when or how often something is to be seen."""
        seeing = re.search(
            r"\b(?:see|seen|shows?|shown|appears?|visible|is there|are there|wear\w*)\b", self.text
        )
        return bool(seeing) and self.form != "words" and not (self.about_speech or self.about_writing)

    @property
    def about_writing(self) -> bool:
        return bool(WRITING.search(self.text))


def is_english(text: str) -> bool:
    """Short words that other languages share, such as "a", "in" and "was", do not count."""
    words = words_of(read(text).text)
    english = sum(
        word in FUNCTION_WORDS | META
        for word in words
        if word not in word_set("a an in on was me so do no has")
    )
    return english > 0.15 * len(words) or sum(word not in lexicon for word in words) < len(words) / 4


def leans_on_history(text: str) -> bool:
    """Whether a follow-up has a pronoun with nothing before it to refer to, or names nothing."""
    words = words_of(read(text).text)
    lead = takewhile(lambda word: word not in ("the", "a", "an"), words)
    return (
        not content_words(text)
        or bool(re.match(r"\W*(?:and|(?:what|how) about)\b", text.lower()))
        or any(w in PRONOUNS for w in lead)
    )


def read(question: str) -> Wording:
    text = _CONTRACTED.sub(r"\1 is", _FILLER.sub("", question.lower().replace("\u2019", "'"))).strip()
    text = re.sub(r"^\w+", lambda first: _mended(first[0], ASKING | DO), text)
    text = re.sub(r"(?<=^how )\w+", lambda second: _mended(second[0], word_set("many long often")), text)
    text = _FRAMING.sub(lambda found: _PLAINER[found[0]], text)
    clauses = [words for clause in re.split(r"[,;?!]|\.(?:\s|$)", text) if (words := words_of(clause))]
    asked = next((words for words in reversed(clauses) if words[0] in ASKING | AUXILIARIES), words_of(text))
    form = _form(" ".join(asked), asked) if asked else "words"
    # What follows the question is an aside: "any guns in this, it's for a class".
    said = re.sub(r"^(?:jump|skip) to\b", "", text if asked in clauses[1:] else _ASIDE.sub("", text))
    subject, things = subject_of(said), things_in(words_of(said))
    if _OF_THE_WHOLE.search(text) and len(content_words(text)) <= 1 and form in ("words", "time"):
        return Wording(text, "words", "", ())
    if form == "time" and not things and subject and not ({"someone"} | SETTINGS) & set(subject.split()):
        things = (subject,)  # "when does it snow?"
    if form in ("time", "duration") and not subject:  # "when does he show up?"
        subject = next((_PEOPLE[word] for word in words_of(text) if word in _PEOPLE), "")
    return Wording(text, form, subject, things)


def opening_verdict(answer: str) -> Verdict:
    opening = re.match(r"\W*(yes|no)(?:[,.:;!]|\W*$)", answer.lower())
    return "answered" if not opening else "yes" if opening[1] == "yes" else "no"


def _mended(word: str, right: frozenset[str]) -> str:
    """One letter left out, or two swapped."""
    for one in sorted(right) if not is_grammar(word) and len(word) > 1 else ():
        slips = [one[:at] + one[at + 1 :] for at in range(1, len(one))]
        slips += [one[:at] + one[at + 1] + one[at] + one[at + 2 :] for at in range(len(one) - 1)]
        if word in slips:
            return one
    return word


def _form(clause: str, words: list[str]) -> Form:
    polar = words[0].removesuffix("n't") in AUXILIARIES or words[0].startswith("any") or words[0] == "if"
    if polar and not re.search(r"\b(?:which|what|how)\b", clause):
        return (
            "words"
            if re.search(r"\bor (?!not\b)", clause) and not re.search(r"\bany|\bthere\b|mention", clause)
            else "yes_no"
        )
    form = next((form for form, pattern in _FORMS.items() if pattern.search(clause)), None)
    if (
        form is None
        and not ASKING & set(words)
        and len(content_words(clause)) > 1
        and words[0] not in META | ORDERS
    ):
        return "time"  # a bare description, as one types it into a search box
    return form or "words"
