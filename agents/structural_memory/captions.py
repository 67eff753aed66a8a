"""Keeps of a small model's captions what it also said of another frame. The rest is too often invented."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

from agents.structural_memory.grammar import NOUN_PHRASE, capitalised, classes_of, listed, words_of
from agents.structural_memory.titles import TITLE_CHARS

MOST_LINKS, MOST_THINGS = 2, 3
"""The further a caption goes on, the more it makes up."""
PEOPLE = {"person", "man", "woman", "boy", "girl", "child"}
VAGUE = {
    "background",
    "foreground",
    "object",
    "image",
    "hand",
    "side",
    "center",
    "middle",
    "screenshot",
    "camera",
}
PRAISE = {"serene", "bustling", "vibrant", "lush", "large", "small", "young", "modern", "beautiful", "cozy"}
_PREAMBLE = re.compile(
    r"^(?:In [^,]{1,40}, |(?:The|This|An?) [\w -]{0,30}?(?:image|photo\w*|picture|frame|close-up|view) "
    r"(?:shows|depicts|captures|features|displays|presents|is of|of) )"
)
_ARTICLE = "^(?:an?|the) "
_LINK = re.compile(rf"(?P<glue>B?[GV]?[IOR]*|&)(?P<thing>{NOUN_PHRASE})")


@dataclass(frozen=True)
class Link:
    """A thing, and the words that join it to the one before: "is sitting on", "a", "red", "chair"."""

    glue: tuple[str, ...]
    article: str
    qualities: tuple[str, ...]
    noun: str

    @property
    def thing(self) -> str:
        phrase = " ".join([*self.qualities, self.noun])
        fitting = "an" if phrase[0] in "aeiou" and not phrase.startswith(("uni", "use")) else "a"
        return f"{fitting if self.article in ('a', 'an') else self.article} {phrase}".strip()


@dataclass(frozen=True)
class Sight:
    title: str
    sentences: Sequence[str]
    is_full: bool
    """It has a statement, and not only names things."""


def agreed(captions: Sequence[str], most: int) -> Sight | None:
    """None if no two captions have a thing in common."""
    parsed = [list(_links(caption)) for caption in captions]
    chains = [list(_chain(ours, theirs)) for ours, theirs in permutations(parsed, 2)]
    kept: list[list[Link]] = []
    for chain in sorted(chains, key=lambda chain: (-len(chain), -chains.count(chain), -len(_text(chain)))):
        told = {link.noun for known in kept for link in known}
        if len(chain) > 1 and len(kept) < most and sum(link.noun not in told for link in chain) > 1:
            kept.append(chain)
    if kept:
        return Sight(_title(kept[0]), [f"{capitalised(_text(chain))}." for chain in kept], True)
    shared = (_shared(link, theirs) for ours, theirs in permutations(parsed, 2) for link in ours)
    things = {link.noun: link for link in shared if link and link.noun not in {*VAGUE, "group"}}
    if not (named := [link.thing for link in things.values()][:MOST_THINGS]):
        return None
    title = listed([re.sub(_ARTICLE, "", thing) for thing in named])
    return Sight(
        _bare(title if len(title) <= TITLE_CHARS else named[0]), [f"{capitalised(listed(named))}."], False
    )


def _links(caption: str) -> Iterator[Link]:
    """Where the grammar breaks off, as at a comma, the next link's glue begins with a full stop."""
    words = words_of(_PREAMBLE.sub("", caption))
    words[:1] = [word.lower() for word in words[:1]]
    classes = classes_of(words)
    for place in reversed([found.start() + 1 for found in re.finditer(r"J\.(?=J)", classes)]):
        del words[place]  # "a large, white dog"
    classes, end = classes_of(words), 0
    for found in _LINK.finditer(classes):
        first, last = found.span("thing")
        glue = (*(() if found.start() == end else (".",)), *words[found.start() : first])
        article = words[first] if classes[first] == "D" else ""
        end = last
        # A name is a guess, and a caption that was cut off may end inside a phrase.
        if "P" in found["thing"] or last == len(words):
            end = -1
        else:
            yield Link(glue, article, tuple(words[first + bool(article) : last - 1]), words[last - 1])


def _chain(ours: Sequence[Link], theirs: Sequence[Link]) -> Iterator[Link]:
    """Our opening, as far as theirs bears it out."""
    said = {word for link in theirs for word in link.glue}
    collective = bool(ours) and ours[0].noun == "group"
    for index, link in enumerate(ours[: MOST_LINKS + collective]):
        shared, glue = _shared(link, theirs), link.glue
        if not shared or "." in glue or bool(glue) != bool(index) or link.noun in VAGUE:
            return
        if not set(glue) - {"is", "are"} <= said:
            if glue[-1] not in {"in", "on"} & said:
                return
            glue = (*(word for word in glue if word in ("is", "are")), glue[-1])
        yield Link(glue, shared.article, shared.qualities, shared.noun)


def _shared(link: Link, theirs: Sequence[Link]) -> Link | None:
    """What both say of one thing."""
    if other := next((other for other in theirs if link.noun in (other.noun, *other.qualities)), None):
        same = tuple(word for word in link.qualities if word in other.qualities and word not in PRAISE)
        whole = "and" not in link.qualities or link.qualities == other.qualities
        return Link((), link.article, same if whole else (), link.noun)
    if link.noun in PEOPLE and any(other.noun in PEOPLE for other in theirs):
        return Link((), "a", (), "person")
    return None


def _text(chain: Sequence[Link]) -> str:
    return " ".join(word for link in chain for word in (*link.glue, link.thing))


def _title(chain: Sequence[Link]) -> str:
    titles = (_bare(re.sub(" (?:is|are) ", " ", _text(chain[:count]))) for count in range(len(chain), 0, -1))
    return next((title for title in titles if len(title) <= TITLE_CHARS), capitalised(chain[0].noun))


def _bare(phrase: str) -> str:
    return capitalised(re.sub(_ARTICLE, "", phrase))
