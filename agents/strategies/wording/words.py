"""The English words that frame a question, as against those that say what it is about."""

import re


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


ASKING = word_set("what which who whom whose where when why how")
BE, DO = word_set("am is are was were"), word_set("do does did")
AUXILIARIES = BE | DO | word_set("has have had can could will would should")
ARTICLES = word_set("the a an my our your his her their its that this these those any some")
PRONOUNS = word_set("he she it they him her them his their its that this those these one")
SUBJECTS = word_set("i you he she it we they who anyone anybody someone somebody ever to")
ORDERS = word_set("explain name read identify compare transcribe translate write say guess")
PREPOSITIONS = word_set(
    "in on at to of for from with without by about into onto over under near behind beside between through "
    "across along around past up down off out away back next after before during while until till "
    "as than like"
)
ORDINALS = {"first": 0, "second": 1, "third": 2, "fourth": 3, "fifth": 4, "sixth": 5, "last": -1}
# Words about the recording and the asking, which name nothing in the picture.
META = word_set(
    "video videos clip clips film movie footage recording scene scenes shot shots part parts moment moments "
    "point time times timestamp timestamps frame picture screen occasions separate total number many much "
    "often long see seen sees show shows shown showing visible appear appears happen happens happened "
    "happening going find give tell looking look list count describe describes please kind sort type thing "
    "things object objects item items stuff anything something everything "
    "whole start beginning end ending earliest latest "
    "exactly overall overview summary summarise summarize sum main anywhere here there "
    "bit section colors colours seconds minutes final others soonest way direction word words phrase day"
).union(ORDINALS)
FUNCTION_WORDS = ASKING | AUXILIARIES | ARTICLES | PRONOUNS | PREPOSITIONS
FUNCTION_WORDS |= word_set(
    "i me we us you and or but so if then not no be been being get gets got all both each other ever "
    "also too just still again only very really anyone anybody someone somebody everyone else later"
)
# What people are to the asker cannot be seen, so a model is asked for what can.
SEEN_AS = (
    dict.fromkeys(
        word_set("dad daddy father husband grandad granddad grandpa grandfather uncle boyfriend"), "man"
    )
    | dict.fromkeys(
        word_set("mum mom mummy mommy mother wife gran granny grandma grandmother aunt girlfriend"), "woman"
    )
    | dict.fromkeys(
        word_set(
            "son daughter brother sister friend neighbour neighbor colleague boss visitor guest customer "
            "client stranger intruder owner patient"
        ),
        "person",
    )
)
# Any picture has these, though a model that is asked for one may not see it.
SETTINGS = word_set("room place area view background foreground middle side corner wall floor ground")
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


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+(?:[-':.]\w+)*", text.lower().replace("\u2019", "'"))


def content_words(text: str) -> list[str]:
    return [word for word in words_of(text) if not is_grammar(word)]


def is_grammar(word: str) -> bool:
    return word in FUNCTION_WORDS or word in META
