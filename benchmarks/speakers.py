"""How often the transcript names the wrong speaker.

    python -m benchmarks.speakers reader.opus lecturer.mp4 call.wav --mixes 10 --seed 2

Each file is one person, unless an RTTM file beside it gives its speakers' turns. Each is scored as it is,
and then in made-up conversations of two to four of the voices, in which nothing is said twice.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random

import numpy as np
from scipy.optimize import linear_sum_assignment

from agents.speech.agent import SpeechAgent
from agents.speech.windows import outside, voiced_spans
from motion.decoding.audio import SAMPLE_RATE, read_audio
from motion.probe import probe
from motion.subtitles.cues import Cue
from services.settings import Settings

FRAME_S, COLLAR_S = 0.01, 0.25
LONGEST_UTTERANCE, SHORTEST_UTTERANCE = 10 * SAMPLE_RATE, SAMPLE_RATE // 2
LONGEST_MIX_S = 150


def recording(path: Path) -> tuple[np.ndarray, list[Cue]]:
    """A file's sound and its true turns."""
    info, rttm = probe(path), path.with_suffix(".rttm")
    sound = read_audio(path, info, 0, info.duration_s)[0]
    if not rttm.exists():
        return sound, [Cue(a / SAMPLE_RATE, b / SAMPLE_RATE, "", path.stem) for a, b in voiced_spans(sound)]
    rows = (line.split() for line in rttm.read_text().splitlines() if line.startswith("SPEAKER"))
    return sound, [Cue(float(r[3]), float(r[3]) + float(r[4]), "", f"{path.stem} {r[7]}") for r in rows]


def utterances(sound: np.ndarray, turns: list[Cue]) -> Iterator[tuple[str, np.ndarray]]:
    """The parts of turns in which nobody else speaks."""
    spans = [(round(turn.start_s * SAMPLE_RATE), round(turn.end_s * SAMPLE_RATE)) for turn in turns]
    for turn, span in zip(turns, spans, strict=True):
        for start, end in outside(span, sorted(set(spans) - {span})):
            if end - start >= SHORTEST_UTTERANCE:
                parts = np.array_split(sound[start:end], -((start - end) // LONGEST_UTTERANCE))
                yield from ((turn.speaker, part) for part in parts)


def mix(voices: dict[str, list[np.ndarray]], random: Random) -> tuple[np.ndarray, list[Cue]]:
    """All are about as loud. It ends when one voice alone has anything left to say."""
    names = random.sample(sorted(voices), random.randint(2, min(4, len(voices))))
    firsts = {name: random.randrange(len(voices[name])) for name in names}
    left = {name: voices[name][first:] + voices[name][:first] for name, first in firsts.items()}
    gains = {name: random.uniform(0.03, 0.08) / np.concatenate(voices[name]).std() for name in names}
    pieces, turns, time_s, name = [], [], 0.0, None
    while time_s < LONGEST_MIX_S and (others := [other for other in names if left[other] and other != name]):
        name = random.choice(others)
        for _ in range(min(random.randint(1, 3), len(left[name]))):
            said, pause = gains[name] * left[name].pop(0), np.zeros(random.randrange(SAMPLE_RATE // 2))
            turns.append(Cue(time_s, time_s + len(said) / SAMPLE_RATE, "", name))
            pieces += [said, pause]
            time_s += (len(said) + len(pause)) / SAMPLE_RATE
    return np.concatenate(pieces).clip(-1, 1).astype(np.float32), turns


def steps(sound: np.ndarray, turns: list[Cue], step_s: float) -> Iterator[tuple[float, np.ndarray]]:
    """As in ingest, a step ends in a pause."""
    edges_s = [0.0]
    for turn in turns:
        edges_s += [turn.start_s] if turn.start_s - edges_s[-1] >= step_s else []
    parts = np.split(sound, [round(edge_s * SAMPLE_RATE) for edge_s in edges_s[1:]])
    return zip(edges_s, parts, strict=True)


def errors(truth: list[Cue], found: list[Cue]) -> np.ndarray:
    """Seconds of speech, and of it: missed or with no speaker, falsely heard, given to the wrong speaker."""
    times_s = np.arange(0, max(cue.end_s for cue in [*truth, *found]), FRAME_S)
    edges_s = np.array([edge_s for turn in truth for edge_s in (turn.start_s, turn.end_s)])
    times_s = times_s[np.abs(times_s[:, None] - edges_s).min(axis=1) > COLLAR_S]

    def activity(cues: list[Cue]) -> np.ndarray:
        names = sorted(speakers_of(cues))
        active = np.zeros((len(names), len(times_s)), int)
        for cue in cues:
            if cue.speaker:
                active[names.index(cue.speaker), (cue.start_s <= times_s) & (times_s < cue.end_s)] = 1
        return active

    true, said = activity(truth), activity(found)
    shared, surplus = true @ said.T, said.sum(axis=0) - true.sum(axis=0)
    right = shared[linear_sum_assignment(shared, maximize=True)].sum()
    missed = (-surplus).clip(0).sum()
    return FRAME_S * np.array([true.sum(), missed, surplus.clip(0).sum(), true.sum() - missed - right])


def speakers_of(cues: list[Cue]) -> set[str]:
    return {cue.speaker for cue in cues if cue.speaker}


def row(name: str, speakers: str, seconds: np.ndarray) -> str:
    shares = [*seconds[1:], seconds[1:].sum()] / seconds[0]
    return f"| {name} | {speakers} | {seconds[0]:.0f} s | {' | '.join(f'{share:.1%}' for share in shares)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--mixes", type=int, default=10)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--step-s", type=float, default=45, help="shorter than ingest's, to test its joins")
    arguments = parser.parse_args()
    agent, costs_s = SpeechAgent(Settings().speech_model), np.zeros(3)

    def score(name: str, sound: np.ndarray, turns: list[Cue]) -> tuple[np.ndarray, bool]:
        found, known = [], []
        for start_s, part in steps(sound, turns, arguments.step_s):
            began_s = time.process_time()
            cues = agent.transcribe(part, start_s)
            heard_s = time.process_time()
            cues, voices = agent.attribute(part, start_s, cues, known)
            costs_s[:] += len(part) / SAMPLE_RATE, heard_s - began_s, time.process_time() - heard_s
            found, known = found + cues, known + voices
        counts, seconds = (len(speakers_of(found)), len(speakers_of(turns))), errors(turns, found)
        print(row(name, "{} of {}".format(*counts), seconds), flush=True)
        return seconds, counts[0] == counts[1]

    print("| Recording | Speakers found | Speech | Missed | False | Wrong speaker | Error rate |")
    print("|---" * 7 + "|")
    voices: dict[str, list[np.ndarray]] = {}
    for path in arguments.files:
        sound, turns = recording(path)
        score(path.name, sound, turns)
        for name, said in utterances(sound, turns):
            voices.setdefault(name, []).append(said)
    if len(voices) > 1 and arguments.mixes:
        random = Random(arguments.seed)
        mixes = [score(f"Mix {number + 1}", *mix(voices, random)) for number in range(arguments.mixes)]
        seconds, right = zip(*mixes, strict=True)
        print(row("All mixes", f"right in {sum(right)} of {len(right)}", np.sum(seconds, axis=0)))
    words, speakers = 60 * costs_s[1:] / costs_s[0]
    print(f"\nCPU seconds for a minute of sound: {words:.1f} for the words, {speakers:.1f} for the speakers.")


if __name__ == "__main__":
    main()
