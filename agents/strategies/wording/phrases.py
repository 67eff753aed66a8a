"""What an English question speaks of: its subject, and the things in it."""

import re

from textblob.en import parser

from agents.strategies.wording.words import (
    ARTICLES,
    BE,
    DO,
    META,
    ORDERS,
    PREPOSITIONS,
    SEEN_AS,
    SETTINGS,
    SUBJECTS,
    is_grammar,
    word_set,
    words_of,
)


def subject_of(text: str) -> str:
    """From the first word that names something, with its article, to the last."""
    words = words_of(re.sub(r"^what colou?rs?\b|\bi'm\b", "", text))
    named = [at for at, word in enumerate(words) if not is_grammar(word)]
    if not named:
        return ""
    first = named[0] - (named[0] > 0 and words[named[0] - 1] in ("the", "a", "an"))
    particle = next(iter(words[named[-1] + 1 :]), "") in word_set("up down off out over away back")
    actor = "someone " * any(
        word in word_set("he she they someone anyone somebody anybody") for word in words[:first]
    )
    return actor + " ".join(words[first : named[-1] + 1 + particle])


def as_seen(thing: str) -> str:
    """A "dad" is seen as a man, and "visitors" as people."""
    *qualities, noun = thing.split()
    seen = SEEN_AS.get(noun) or (noun.removesuffix("s") in SEEN_AS and "people")
    return " ".join([*qualities, seen or noun])


def things_in(words: list[str]) -> tuple[str, ...]:
    """The noun phrases, without their articles."""
    tags = [tagged for _, tagged in parser.find_tags(words)]
    things, phrase, verb_due = list[str](), list[int](), False
    for at, (word, tagged) in enumerate([*zip(words, tags, strict=True), ("", "")]):
        opens = at > 0 and words[at - 1] in ("the", "a", "an", "his", "their", "my")  # "a watch" is no verb
        is_verb = (words[at - 1] in SUBJECTS and "there" not in words[:at]) if at else word in ORDERS
        if word and not (is_grammar(word) or is_verb) and (opens or tagged.startswith(("NN", "JJ"))):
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
            and words[phrase[-1]] not in {"left", "right"} | (SETTINGS if len(phrase) == 1 else set())
            and not (_is_asked_for(words, phrase) or _is_setting(words, phrase, things))
        ):
            things.append(" ".join(words[index] for index in phrase).removesuffix("'s"))
        verb_due = word in DO or (verb_due and not phrase and word in ARTICLES | META)
        phrase = []
    return tuple(dict.fromkeys(things))


def _is_setting(words: list[str], phrase: list[int], things: list[str]) -> bool:
    """As the car is in "the man in the car". Little of a setting may be in view."""
    before = " ".join(words[: phrase[0]])
    return len(phrase) == 1 and any(before.endswith(f"{thing} in the") for thing in things)


def _is_asked_for(words: list[str], phrase: list[int]) -> bool:
    """As in "what colour" and "what is the weather like?", which do not take the thing for granted."""
    before, after = words[: phrase[0]], words[phrase[-1] + 1 :]
    defined = len(before) == 3 and before[0] in ("what", "who") and before[1] in BE
    defined &= not any(word.endswith("ing") for word in after[-1:])  # "what is the dog in the yard doing?"
    return before[-1:] in (["what"], ["which"], ["how"]) or (defined and set(after[:1]) <= PREPOSITIONS)
