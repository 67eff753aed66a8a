"""Reads an English question by its grammar: the form that its answer takes, and what it speaks of.

Only closed classes of words are listed here. Whatever else a question holds is its subject.
"""

import re
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

from textblob.en import lexicon, parser

from agents.question import Verdict

Form = Literal["yes_no", "time", "duration", "count", "videos", "words"]


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


ASKING = _set("what which who whom whose where when why how")
BE, DO = _set("am is are was were"), _set("do does did")
AUXILIARIES = BE | DO | _set("has have had can could will would should")
ARTICLES = _set("the a an my our your his her their its that this these those any some")
PRONOUNS = _set("he she it they him her them his their its that this those these one")
SUBJECTS = _set("i you he she it we they who anyone anybody someone somebody ever to")
PREPOSITIONS = _set(
    "in on at to of for from with without by about into onto over under near behind beside between through "
    "across along around past up down off out away back next after before during while until till "
    "as than like"
)
# Words about the recording and the asking, which name nothing in the picture.
META = _set(
    "video videos clip clips film movie footage recording scene scenes shot shots part parts moment moments "
    "point time times timestamp timestamps frame picture screen occasions separate total number many much "
    "often long see seen sees show shows shown showing visible appear appears happen happens happened "
    "happening going find give tell looking look list count describe describes please kind sort type thing "
    "things object objects item items stuff anything something everything "
    "whole start beginning end ending first last earliest latest "
    "exactly overall summary summarise summarize sum main anywhere here there "
    "seconds minutes opening closing final following others soonest way direction"
)
FUNCTION_WORDS = ASKING | AUXILIARIES | ARTICLES | PRONOUNS | PREPOSITIONS
FUNCTION_WORDS |= _set(
    "i me we us you and or but so if then not no be been being get gets got all both each other ever "
    "also too just still again only very really anyone anybody someone somebody everyone else later"
)
# Verbs and nouns of speaking, and of writing.
SPEECH = re.compile(
    r"\b(?:sa(?:y|ys|id|ying)|t(?:ell|ells|old)(?! me)|(?:talk|speak)\w*(?= (?:about|of)\b|\W*$)|spoken?|"
    r"(?:mention|explain|discuss|claim|narrate|defin|announc|recommend|suggest|agree)\w*|"
    r"ask(?:s|ed|ing)?|hear(?:s|d|ing)?|according|transcript)\b"
)
WRITING = re.compile(
    r"\b(?:writ(?:e|es|ten|ing)|text|title|caption|label|spell\w*|typed?|credits|"
    r"named?|called|sign|slide|banner|it says?)\b"
)
_FILLER = re.compile(
    r"^\W*(?:(?:and|so|but|ok|okay|hey|hi|um|also|then|please|pls|just)\W+)*"
    r"(?:(?:(?:can|could|would) (?:you|u) (?:please )?(?=tell|find|show|list|count|give|describe|summari))?"
    r"(?:tell me|do you know|i (?:want|need) to know) (?=wh|how|if))?"
)
_CONTRACTED = re.compile(r"\b(what|who|where|when|how|there|that)'?s\b")
_FORMS: dict[Form, re.Pattern[str]] = {
    "videos": re.compile(
        r"\b(?:which|what|how many)(?: of (?:the|my|these))? (?:videos?|recordings?|files?|clips?)\b"
    ),
    "duration": re.compile(r"\bhow (?:long|much time|many (?:seconds|minutes|hours))\b"),
    "count": re.compile(r"\bhow (?:many|often)\b|^count\b|\b(?:the|total) number of\b"),
    "time": re.compile(
        r"^when\b|\bwhen(?: is it)?$|\b(?:what|which) (?:time|point|moment|minute|second)\b|\btimestamps?\b|"
        r"^(?:find|show|locate|jump|skip|take me|give me)\b|^(?:the )?(?:part|bit|moment|scene|shot) \w|"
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
            and not re.search(r"\b(?:he|she|they|colou?rs?|where|who)\b", self.text)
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
    def lists(self) -> bool:
        return bool(re.search(r"\b(?:list|all|every\w*)\b|^(?:what|which) \w+s (?:are|were)\b", self.text))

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


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+(?:[-':.]\w+)*", text.lower().replace("\u2019", "'"))


def content_words(text: str) -> list[str]:
    return [word for word in words_of(text) if not _is_grammar(word)]


def is_english(text: str) -> bool:
    """Short words that other languages share, such as "a", "in" and "was", do not count."""
    words = words_of(read(text).text)
    english = sum(
        word in FUNCTION_WORDS | META for word in words if word not in _set("a an in on was me so do no has")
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
    text = re.sub(r"(?<=^how )\w+", lambda second: _mended(second[0], _set("many long often")), text)
    clauses = [words for clause in re.split(r"[,;?!]|\.(?:\s|$)", text) if (words := words_of(clause))]
    asked = next((words for words in reversed(clauses) if words[0] in ASKING | AUXILIARIES), words_of(text))
    form = _form(" ".join(asked), asked) if asked else "words"
    subject, things = subject_of(text), _things(words_of(text))
    if form == "time" and not things and subject and not subject.startswith("someone"):
        things = (subject,)  # "when does it snow?"
    return Wording(text, form, subject, things)


def opening_verdict(answer: str) -> Verdict:
    opening = re.match(r"\W*(yes|no)(?:[,.:;!]|\W*$)", answer.lower())
    return "answered" if not opening else "yes" if opening[1] == "yes" else "no"


def subject_of(text: str) -> str:
    """From the first word that names something, with its article, to the last."""
    words = words_of(re.sub(r"^what colou?rs?\b|\bi'm\b", "", text))
    named = [at for at, word in enumerate(words) if not _is_grammar(word)]
    if not named:
        return ""
    first = named[0] - (named[0] > 0 and words[named[0] - 1] in ("the", "a", "an"))
    particle = next(iter(words[named[-1] + 1 :]), "") in _set("up down off out over away back")
    actor = "someone " * any(
        word in _set("he she they someone anyone somebody anybody") for word in words[:first]
    )
    return actor + " ".join(words[first : named[-1] + 1 + particle])


def _is_grammar(word: str) -> bool:
    return word in FUNCTION_WORDS or word in META


def _mended(word: str, right: frozenset[str]) -> str:
    """One letter left out, or two swapped."""
    for one in sorted(right) if not _is_grammar(word) and len(word) > 1 else ():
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
            if re.search(r"\bor (?!not\b)", clause) and not re.search(r"\bany|\bthere\b", clause)
            else "yes_no"
        )
    form = next((form for form, pattern in _FORMS.items() if pattern.search(clause)), None)
    if form is None and not ASKING & set(words) and len(content_words(clause)) > 1 and words[0] not in META:
        return "time"  # a bare description, as one types it into a search box
    return form or "words"


def _things(words: list[str]) -> tuple[str, ...]:
    """The noun phrases, without their articles."""
    tags = [tagged for _, tagged in parser.find_tags(words)]
    things, phrase, verb_due = [], list[int](), False
    for at, (word, tagged) in enumerate([*zip(words, tags, strict=True), ("", "")]):
        opens = at > 0 and words[at - 1] in ("the", "a", "an", "his", "their", "my")  # "a watch" is no verb
        is_verb = at > 0 and words[at - 1] in SUBJECTS and "there" not in words[:at]
        if word and not (_is_grammar(word) or is_verb) and (opens or tagged.startswith(("NN", "JJ"))):
            phrase.append(at)
            continue
        if (
            verb_due
            and len(phrase) > 1
            and not tagged.startswith("VB")
            and not any(t.startswith("VB") for t in tags[at:])
        ):
            phrase.pop()  # in "does the bee land", the last word is the verb
        while len(phrase) > 1 and not tags[phrase[-1]].startswith("NN"):
            phrase.pop()
        if (
            phrase
            and not tags[phrase[-1]].startswith("JJ")
            and words[phrase[-1]] not in ("left", "right")
            and not _is_asked_for(words, phrase)
        ):
            things.append(" ".join(words[index] for index in phrase).removesuffix("'s"))
        verb_due = word in DO or (verb_due and not phrase and word in ARTICLES | META)
        phrase = []
    return tuple(dict.fromkeys(things))


def _is_asked_for(words: list[str], phrase: list[int]) -> bool:
    """ "What colour" and "what is the weather like?" ask for a thing, and do not take it for granted."""
    before, after = words[: phrase[0]], words[phrase[-1] + 1 :]
    defined = len(before) == 3 and before[0] in ("what", "who") and before[1] in BE
    return before[-1:] in (["what"], ["which"], ["how"]) or (defined and set(after[:1]) <= PREPOSITIONS)
