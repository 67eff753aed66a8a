"""Whisper on this machine's CPU, in 8 bits through CTranslate2."""

import hashlib
import math
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from agents.speech.languages import SLICE_S, STRIDE_S, language_cuts
from agents.speech.windows import Heard, Word, is_invented
from memory.embedding.model_files import ModelUnavailableError, fetch_model
from motion.decoding.audio import SAMPLE_RATE, Samples

BEAM_SIZE = 3
MAX_THREADS = 8
# The fastest speech in the wordiest script stays below this, so a loop is cut off early.
TOKENS_PER_S, MAX_TOKENS = 20, 220
# Where Whisper skips some speech, the alignment stretches one word over it.
LONGEST_WORD_S = 4.0
SURE_LANGUAGE = 0.7
STATES_A_SECOND, SILENT_STATES = 50, 60


class LocalWhisper:
    longest_pause_s = math.inf  # Words are aligned one by one, so none strays across a removed pause.

    def __init__(self, model: str) -> None:
        self._name = model
        self._whisper: Any = None
        self._loading = threading.Lock()

    def listen(self, samples: Samples) -> Heard:
        # One pass of the encoder serves for the language, the text and the words' times.
        encoded = self._encode(samples)
        if not (cuts := language_cuts(samples, self._languages(samples, encoded))):
            return self._decode(samples, encoded)
        parts = [self._decode(part, self._encode(part)) for part in np.split(samples, cuts)]
        words = [
            replace(word, start_s=word.start_s + cut / SAMPLE_RATE, end_s=word.end_s + cut / SAMPLE_RATE)
            for cut, part in zip([0, *cuts], parts, strict=True)
            for word in part.words
        ]
        return Heard(words, all(part.complete for part in parts))

    def _encode(self, samples: Samples) -> Any:
        from faster_whisper.audio import pad_or_trim

        whisper = self._load()
        return whisper.encode(pad_or_trim(whisper.feature_extractor(samples)[:, :-1]))

    def _languages(self, samples: Samples, encoded: Any) -> list[list[tuple[str, float]]]:
        """Their probabilities in each slice of a window, from the states that the encoder has given."""
        from ctranslate2 import StorageView

        model, states = self._load().model, np.asarray(encoded)[0]
        size, stride = round(SLICE_S * STATES_A_SECOND), round(STRIDE_S * STATES_A_SECOND)
        length = min(len(states), len(samples) * STATES_A_SECOND // SAMPLE_RATE)
        starts = range(0, length - size + stride // 2, stride)
        if not model.is_multilingual or len(starts) < 2:
            return []
        slices = [states[min(start, length - size) :][:size] for start in starts]
        batch = np.stack([np.concatenate([part, self._silence]) for part in slices])
        return list(model.detect_language(StorageView.from_array(batch)))

    @cached_property
    def _silence(self) -> Any:
        """The last states of an empty window. With none to rest its attention on, the decoder guesses."""
        return np.array(self._encode(np.zeros(SAMPLE_RATE, np.float32)))[0, -SILENT_STATES:]

    def _decode(self, samples: Samples, encoded: Any) -> Heard:
        from faster_whisper.tokenizer import Tokenizer
        from faster_whisper.transcribe import get_suppressed_tokens

        whisper = self._load()
        multilingual = whisper.model.is_multilingual
        language, certainty = whisper.model.detect_language(encoded)[0][0] if multilingual else ("en", 1.0)
        tokenizer = Tokenizer(whisper.hf_tokenizer, multilingual, "transcribe", language.strip("<|>"))
        limit = min(MAX_TOKENS, round(TOKENS_PER_S * (1 + len(samples) / SAMPLE_RATE)))
        [result] = whisper.model.generate(
            encoded,
            [whisper.get_prompt(tokenizer, [], without_timestamps=True)],
            beam_size=BEAM_SIZE,
            max_length=2 * limit,  # CTranslate2 keeps half for a prompt.
            suppress_tokens=get_suppressed_tokens(tokenizer, [-1]),
            return_scores=True,
            return_no_speech_prob=True,
        )
        tokens = [token for token in result.sequences_ids[0] if token < tokenizer.eot]
        if not tokens or is_invented(result.no_speech_prob, result.scores[0], certainty):
            return Heard([])
        frames = len(samples) // whisper.feature_extractor.hop_length
        aligned = whisper.find_alignment(tokenizer, [tokens], encoded, frames)[0]
        sure_language = language if certainty >= SURE_LANGUAGE else None
        words = [replace(word, language=sure_language) for word in _words(aligned)]
        edges_s = [0.0, *(piece["end"] for piece in aligned), len(samples) / SAMPLE_RATE]
        return Heard(words, len(tokens) < limit - 1 and max(np.diff(edges_s)) < LONGEST_WORD_S)

    def _load(self) -> Any:
        from faster_whisper import WhisperModel
        from joblib import cpu_count

        with self._loading:
            if self._whisper is None:
                threads = min(MAX_THREADS, cpu_count())
                folder = str(_converted(fetch_model(self._name)))
                self._whisper = WhisperModel(folder, device="cpu", compute_type="int8", cpu_threads=threads)
        return self._whisper


def _words(aligned: Iterable[dict[str, Any]]) -> list[Word]:
    """Punctuation is aligned with the pause beside it, so it joins its word and lends it no time."""
    words: list[Word] = []
    opening = ""
    for piece in aligned:
        text = piece["word"]
        if any(character.isalnum() for character in text):
            words.append(Word(float(piece["start"]), float(piece["end"]), opening + text))
            opening = ""
        elif opening or not words or text.startswith(" "):
            opening += text
        else:
            words[-1] = replace(words[-1], text=words[-1].text + text)
    if words and opening:
        words[-1] = replace(words[-1], text=words[-1].text + opening)
    return words


def _converted(source: Path) -> Path:
    """The model in CTranslate2's format. The first process to need it converts it."""
    from huggingface_hub import cached_assets_path

    weights = [
        (str(file.resolve()), file.stat().st_mtime_ns) for file in sorted(source.glob("*.safetensors"))
    ]
    digest = hashlib.sha256(repr((str(source.resolve()), weights)).encode()).hexdigest()[:16]
    built = cached_assets_path("gopzoom", "whisper", digest) / "int8"
    with FileLock(built.with_suffix(".lock")):
        if not built.exists():
            draft = built.with_suffix(".draft")
            # In a process of its own, so that its memory goes back to the system.
            command = [
                sys.executable,
                "-P",
                "-m",
                "ctranslate2.converters.transformers",
                "--quantization",
                "int8",
            ]
            command += ["--model", str(source.resolve()), "--output_dir", str(draft), "--force"]
            command += ["--copy_files", "tokenizer.json", "preprocessor_config.json"]
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
            if done.returncode:
                shutil.rmtree(draft, ignore_errors=True)
                cause = done.stderr.strip().rpartition("\n")[2][:300]
                raise ModelUnavailableError(
                    f"The speech model in {source} could not be converted ({cause}). Check the free disk "
                    "space, and name a Whisper model in transformers' format, such as openai/whisper-base."
                )
            draft.rename(built)
    return built
