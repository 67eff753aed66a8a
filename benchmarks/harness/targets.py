"""The speed targets, worked out from whichever figures the ledger has."""

from collections.abc import Callable
from contextlib import suppress

from benchmarks.agents import baselines, concurrency, questions
from benchmarks.harness.footage import HEVC
from benchmarks.harness.ledger import Figures, Ledger
from benchmarks.services import features, ingests

AT_LEAST, AT_MOST = "at least", "at most"


def targets(ledger: Ledger) -> dict[str, Figures]:
    rows: dict[str, Figures] = {}
    plain, ingest, asked = (ledger.tables[part.TABLE] for part in (baselines, ingests, questions))
    hevc, waits = ledger.tables[ingests.HEVC_TABLE], ledger.tables[concurrency.TABLE]

    def target(name: str, side: str, bound: float, figure: Callable[..., float], *arguments: str) -> None:
        with suppress(KeyError, ValueError):  # its parts have not run
            value = figure(*arguments)
            met = value >= bound if side == AT_LEAST else value <= bound
            rows[name] = {"measured": value, "target": f"{side} {bound:g}", "met": "yes" if met else "NO"}

    def against_captions(row: str, column: str) -> float:
        calls = ingest[row]["video_s"] / baselines.CAPTIONED_S
        return calls * plain[baselines.CAPTION]["seconds"] / ingest[row][column]

    def against_one_call(row: str) -> float:
        return plain[baselines.ONE_CALL]["seconds"] / asked[row]["median_s"]

    def ratio(table: dict[str, Figures], column: str, row: str, other: str) -> Callable[[], float]:
        return lambda: table[row][column] / table[other][column]

    def over_decoding() -> float:
        return hevc[str(HEVC)]["ingest_without_models_s"] / hevc[str(HEVC)]["decode_s"]

    def peak_gb() -> float:
        return max(row["peak_gb"] for row in (*ingest.values(), *asked.values()) if "peak_gb" in row)

    def slowest_command_s() -> float:
        return max(max(row.values()) for row in ledger.tables[features.COMMANDS_TABLE].values())

    for row in (ingests.QUARTER, ingests.HOUR):
        target(f"{row}: dense captioning ÷ ingest", AT_LEAST, 25, against_captions, row, "total_s")
        target(f"{row}: dense captioning ÷ searchable", AT_LEAST, 50, against_captions, row, "searchable_s")
    target(
        "Ingest: busy ÷ fixed camera", AT_LEAST, 2, ratio(ingest, "total_s", ingests.QUARTER, ingests.FIXED)
    )
    target("1080p HEVC: ingest without models ÷ decoding", AT_MOST, 1.5, over_decoding)
    target("64-frame call ÷ median `auto`", AT_LEAST, 15, against_one_call, questions.AUTO)
    target("64-frame call ÷ median `auto` with pages", AT_LEAST, 25, against_one_call, questions.PAGED)
    for name, bound, figure in (
        ("ingest time", 11, ratio(ingest, "total_s", ingests.HOUR, ingests.TENTH)),
        ("peak memory", 1.2, ratio(ingest, "peak_gb", ingests.HOUR, ingests.TENTH)),
        ("question time", 1.5, ratio(asked, "median_s", questions.EARLY, questions.ON_TENTH)),
    ):
        target(f"Ten times the video: {name}", AT_MOST, bound, figure)
    target("Peak memory, GB", AT_MOST, 8, peak_gb)
    target("Stored MB a video-hour", AT_MOST, 100, lambda: ingest[ingests.HOUR]["stored_mb"])
    target("Slowest command without a model, s", AT_MOST, 1, slowest_command_s)
    for work in ("ingest", "askers"):
        for limit in concurrency.LIMITS[1:]:
            figure = ratio(waits, work, str(limit), str(limit // 2))
            target(f"Waiting, {work}: concurrency {limit} ÷ {limit // 2}", AT_MOST, 0.6, figure)
    return rows
