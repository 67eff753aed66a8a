"""Build a long video and its questions from a folder of short clips."""

import argparse
from collections import Counter
from pathlib import Path

import cv2

from .build import build_joined, build_split
from .labels import LABELS, read_extra_questions, read_labels


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.long_video", description=__doc__)
    parser.add_argument("clips", type=Path, help="folder of source clips")
    parser.add_argument("--labels", type=Path, default=LABELS)
    parser.add_argument(
        "--questions", type=Path, help="more questions: {clip, question, options, answer} a line"
    )
    parser.add_argument("--split", choices=["tune", "report", "all"], required=True)
    parser.add_argument("--minutes", type=float, default=60, help="length; `all` is as long as its clips")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=Path, required=True, help="folder for video.mp4 and questions.jsonl")
    args = parser.parse_args()
    if args.split == "all" and not args.questions:
        parser.error("--split all asks only the questions of --questions; name that file.")
    cv2.setNumThreads(1)  # at this picture size, more threads cost more than they save
    try:
        extra = read_extra_questions(args.questions) if args.questions else []
        if args.split == "all":
            rows = build_joined(args.clips, extra, args.seed, args.out)
        else:
            labels = read_labels(args.labels)
            rows = build_split(args.clips, labels, extra, args.split, args.minutes, args.seed, args.out)
    except (OSError, ValueError) as error:
        parser.exit(1, f"{error}\n")
    kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(row["kind"] for row in rows).items())
    print(f"{args.out}: {len(rows)} questions, {sum('options' not in row for row in rows)} open ({kinds})")


if __name__ == "__main__":
    main()
