"""Finds a data set's video files."""

import os
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from motion.suffixes import MEDIA_SUFFIXES, SOUND_SUFFIXES
from services.evaluation.question import EvaluationError


class VideoFolder:
    def __init__(self, root: Path) -> None:
        self.root = root

    def find(self, name: str) -> Path:
        """A path inside the folder. Data sets that give only a name or an id may keep it in any subfolder."""
        path = self.root / name
        if path.is_file():
            return path
        stem = path.stem if path.suffix.lower() in MEDIA_SUFFIXES else path.name
        matches = [] if "/" in name else self._by_stem.get(stem, [])
        if not matches:
            raise EvaluationError(f"The video {name} is not in {self.root}; download it or set --videos.")
        if len(matches) > 1:  # its sound may have been saved beside it
            matches = [match for match in matches if match.suffix.lower() not in SOUND_SUFFIXES] or matches
        if len(matches) > 1:
            raise EvaluationError(f"{matches[0]} and {matches[1]} both match {name}; narrow --videos.")
        return matches[0]

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for folder, _, names in os.walk(self.root):
            for path in (Path(folder, name) for name in sorted(names)):
                if path.suffix.lower() in MEDIA_SUFFIXES:
                    found[path.stem].append(path)
        return found
