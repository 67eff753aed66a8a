"""How right the measured motion is, on real footage with known moves added.

    python -m benchmarks.motion_accuracy CLIPS --seed 2 --half 1 --fixed hall road

`--fixed` names the clips (by stem) whose camera never moves. They play under the added camera moves, and are
also measured as they are, for false moves. Other clips lend one held frame, as their own motion is unknown.
`--blank` names clips without texture, on which no move can be seen: direction is given with and without them.
"""

import argparse
import json
import os
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.motion_accuracy import cases
from motion import events
from motion.analysis import analyse_chunk
from motion.chunks import plan_chunks
from motion.probe import probe

# How each kind of case is made, and how many there are for each encoding.
KINDS = {
    "camera": (cases.camera_case, 8),
    "object": (cases.object_case, 4),
    "repetition": (cases.repetition_case, 2),
    "cut": (cases.cut_case, 1),
}


def measure(path):
    info = probe(path)
    chunks = plan_chunks(path, info)
    return [block for chunk in chunks for block in analyse_chunk(path, info, chunk, pictures=False).blocks]


def make_cases(clips, fixed, folder, seed, encodings):
    """Yields each case's truth. Cases already in the folder are reused."""
    for kind_index, (kind, (make, repeats)) in enumerate(KINDS.items()):
        for index, encoding in enumerate(encodings * repeats):
            stem = folder / f"{kind}-{index}"
            record = stem.with_suffix(".json")
            if not record.exists():
                rng = np.random.default_rng([seed, kind_index, index])
                clip = clips[rng.integers(len(clips))]
                truth = make(stem, rng, encoding, clip, clips, clip.stem in fixed)
                record.write_text(
                    json.dumps({"kind": kind, "encoding": encoding, "clip": clip.stem, **truth})
                )
            yield json.loads(record.read_text())


def score_camera(case, blocks):
    """A block is right if it has the label of the move that fills most of it, and no other but shake."""
    for block in blocks:
        moving = min(max((block.end_s - case["pause_s"]) / (block.end_s - block.start_s), 0), 1)
        labels = set(block.camera.labels if block.camera else ()) - {"shake"}
        if moving < 0.5:
            yield "camera: still before the move", labels == {"static"}
            continue
        right = labels == {case["label"]}
        yield "camera: direction right", right
        if not case.get("blank"):
            yield "camera: direction right, not on blank clips", right
        yield "camera: not measured", block.camera is None
        yield "camera: measured but wrong", block.camera is not None and not right
        yield f"  with {case['hazard']}", right
        yield f"  stored {case['storage']}", right
        yield f"  in {case['encoding']}", right
        if camera := block.camera:
            axis = int(np.abs(case["rates"]).argmax())
            found = (camera.pan, camera.tilt, camera.zoom, camera.roll)[axis]
            yield "camera: speed error", abs(found / (case["rates"][axis] * moving) - 1)


def score_object(case, blocks):
    for block in blocks:
        found = events.heading(block.regions[0].dx, block.regions[0].dy) if block.regions else None
        yield (
            f"object: direction right, camera {'panning' if case['pan'] else 'still'}",
            found == case["direction"],
        )


def score_repetition(case, blocks):
    error = abs(len(events.repetitions(blocks)) - case["count"])
    yield "repetitions: within one", error <= 1
    yield "repetitions: exact", error == 0


def score_cut(case, blocks):
    found_s = events.cuts(blocks)
    for cut_s in case["cuts_s"]:
        yield "cuts: found to the frame", any(abs(time_s - cut_s) < 0.5 / cases.FPS for time_s in found_s)
    for time_s in found_s:
        yield "cuts: at a join", any(abs(time_s - cut_s) < 0.2 for cut_s in case["cuts_s"])


def score_fixed(blocks):
    for block in blocks:
        yield "fixed cameras: false moves", bool(block.camera and block.camera.labels != ("static",))
        yield "fixed cameras: not measured", block.camera is None
        yield "fixed cameras: false cuts", block.cut


SCORERS = {"camera": score_camera, "object": score_object, "repetition": score_repetition, "cut": score_cut}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clips", type=Path, help="a folder of at least five real videos (ten with --half)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--half", type=int, choices=(0, 1), help="use every other clip, from this one")
    parser.add_argument("--fixed", nargs="*", default=[])
    parser.add_argument("--blank", nargs="*", default=[])
    parser.add_argument("--encodings", nargs="*", choices=cases.ENCODINGS, default=list(cases.ENCODINGS))
    parser.add_argument("--cache", type=Path, help="keep the generated cases here")
    args = parser.parse_args()
    os.environ.setdefault("SVT_LOG", "1")
    clips = list(cases.videos(args.clips))
    clips = clips if args.half is None else clips[args.half :: 2]
    results = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.cache or Path(scratch)) / f"seed-{args.seed}-half-{args.half}"
        folder.mkdir(parents=True, exist_ok=True)
        for case in make_cases(clips, args.fixed, folder, args.seed, args.encodings):
            case["blank"] = case["clip"] in args.blank
            for name, value in SCORERS[case["kind"]](case, measure(folder / case["file"])):
                results[name].append(value)
    for clip in (clip for clip in clips if clip.stem in args.fixed):
        for name, value in score_fixed(measure(clip)):
            results[name].append(value)
    for name, values in sorted(results.items(), key=lambda item: (item[0][0] == " ", item[0])):
        if name.endswith("error"):
            print(
                f"{name:45} median {np.median(values):.1%}, 90th percentile {np.percentile(values, 90):.1%}"
            )
        else:
            print(f"{name:45} {np.mean(values):6.1%}  ({sum(values)} of {len(values)})")


if __name__ == "__main__":
    main()
