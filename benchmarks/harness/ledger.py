"""The results so far: a line of JSON for each row of each table, written as soon as it is known."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

Figures = Mapping[str, float | str | None]


class Ledger:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.tables: dict[str, dict[str, Figures]] = defaultdict(dict)
        for line in path.read_text().splitlines() if path.exists() else []:
            entry = json.loads(line)
            self.tables[entry["table"]][entry["row"]] = entry["figures"]

    def lacks(self, table: str, *rows: str) -> bool:
        return any(row not in self.tables[table] for row in rows)

    def add(self, table: str, row: str, figures: Figures) -> None:
        self.tables[table][row] = figures
        line = json.dumps({"table": table, "row": row, "figures": figures})
        with self._path.open("a") as file:
            file.write(f"{line}\n")
        print(line, file=sys.stderr)


def markdown(title: str, rows: Mapping[str, Figures]) -> Iterator[str]:
    columns = list(dict.fromkeys(name for figures in rows.values() for name in figures))
    yield f"\n## {title}\n"
    yield _line(["", *columns])
    yield "|---" * (1 + len(columns)) + "|"
    for row, figures in rows.items():
        yield _line([row, *(_cell(figures.get(name)) for name in columns)])


def _line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _cell(value: float | str | None) -> str:
    if isinstance(value, float):
        return f"{value:.3g}" if value < 100 else f"{value:,.0f}"
    return "" if value is None else str(value)
