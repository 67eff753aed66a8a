"""Sorts short phrases into classes that are learnt from examples, by meaning and by wording."""

import hashlib
import io
import itertools
import math
import re
import threading
import tomllib
from collections import Counter
from collections.abc import Container, Sequence
from importlib.resources import files
from typing import Any

import numpy as np

from memory.embedding.embedders import TextEmbedder
from memory.files.folder import DataFolder
from memory.records import Vectors

FILLS_PER_TEMPLATE = 2
WORDING_WEIGHT = 0.3
FAMILIAR_SHARE = 0.25
_SLOT = re.compile(r"\{(\w+)\}")
_WORD = re.compile(r"[^\W\d]+")


class PhraseClassifier:
    """Logistic regression on a sentence embedding, which carries across languages, and on runs of words.

    The examples file lists templates for each class under `[classes]`. A `{slot}` in a template takes in
    turn the values under `[subjects]` or `[wordings]`. Words that occur only in subjects, and words never
    seen, all count as one unknown word, so a class is learnt apart from what a phrase is about.
    """

    def __init__(self, package: str, examples: str, words: TextEmbedder, folder: DataFolder) -> None:
        self._examples = tomllib.loads(files(package).joinpath(examples).read_text("utf-8"))
        self._words, self._folder = words, folder
        lists = [*self._examples["classes"].values(), *self._examples.get("wordings", {}).values()]
        self._vocabulary = set(_WORD.findall(_SLOT.sub("", " ".join(itertools.chain(*lists))).lower()))
        self._lock = threading.Lock()
        self._model: Any = None

    def probabilities(self, phrase: str, vector: Vectors | None = None) -> dict[str, float]:
        """Likeliest class first. `vector` is the phrase's embedding, where that is known already."""
        self.load()
        vectors = self._words.embed([phrase]) if vector is None else vector[None]
        odds = self._model.predict_proba(self._features([phrase], vectors))[0]
        return dict(
            sorted(zip(self._model.classes_.tolist(), odds.tolist(), strict=True), key=lambda p: -p[1])
        )

    def load(self) -> None:
        from sklearn.feature_extraction.text import CountVectorizer
        from sklearn.linear_model import LogisticRegression

        with self._lock:
            if self._model is None:
                labels, phrases = zip(*self._expand(), strict=True)
                self._runs = CountVectorizer(analyzer=self._runs_of_words, binary=True)
                self._runs.fit(phrases)
                # Each example is shown again without its wording, as one in another language would be.
                vectors = np.tile(self._embed_once(phrases), (2, 1))
                features = self._features([*phrases, *[""] * len(phrases)], vectors)
                weights = {label: 5 / math.sqrt(count) for label, count in Counter(labels).items()}
                model = LogisticRegression(C=40, class_weight=weights, max_iter=300, tol=1e-3)
                self._model = model.fit(features, labels * 2)

    def _runs_of_words(self, phrase: str) -> list[str]:
        """With the subject blanked, and the opening counted again. None if too few words are known."""
        words = [word if word in self._vocabulary else "?" for word in _WORD.findall(phrase.lower())]
        if len(words) - words.count("?") <= FAMILIAR_SHARE * len(words):
            return []
        words = [word for word, _ in itertools.groupby(words)]
        runs = [" ".join(words[at : at + size]) for size in (1, 2, 3) for at in range(len(words))]
        return [*runs, *(f"^{' '.join(words[:size])}" for size in (1, 2, 3, 4))]

    def _features(self, phrases: Sequence[str], vectors: Vectors) -> Any:
        from scipy.sparse import hstack

        return hstack([self._runs.transform(phrases) * WORDING_WEIGHT, vectors], format="csr")

    def _expand(self) -> list[tuple[str, str]]:
        values = self._examples["subjects"] | self._examples.get("wordings", {})
        slots = {name: itertools.cycle(fills) for name, fills in values.items()}
        return [
            (label, _SLOT.sub(lambda slot: next(slots[slot[1]]), template))
            for label, templates in self._examples["classes"].items()
            for written in templates
            for template in [written] * FILLS_PER_TEMPLATE + [_with_setting(written, slots)]
        ]

    def _embed_once(self, phrases: Sequence[str]) -> Vectors:
        distinct = sorted(set(phrases))
        key = hashlib.sha256("\n".join([self._words.name, *distinct]).encode()).hexdigest()[:16]
        path = self._folder.cache / f"examples-{key}.npy"
        if not path.exists():
            np.save(buffer := io.BytesIO(), self._words.embed(distinct))
            self._folder.write(path, buffer.getvalue())
        vectors: Vectors = np.load(path)[np.searchsorted(distinct, phrases)]
        return vectors


def _with_setting(template: str, slots: Container[str]) -> str:
    """The template with a long tail that says where, so that length is not taken for a sign of a class."""
    has_subject = "setting" in slots and _SLOT.search(template)
    return f"{template.rstrip('?.')} {{setting}}?" if has_subject else template
