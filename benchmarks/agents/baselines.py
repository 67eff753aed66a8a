"""What gopzoom is compared with: the same vision model on plain transformers."""

from statistics import fmean

from benchmarks.harness.bench import Bench
from benchmarks.long_video.sheet import VIDEO_NAME

TABLE = "Plain transformers"
CAPTION, ONE_CALL = "A caption of 19 frames", "One call on 64 frames"
CAPTIONED_S = 10  # Deep Video Discovery's recipe: a call for each stretch of this length
CAPTION_FRAMES, CAPTION_TOKENS, CAPTION_CALLS = 19, 96, 2
ONE_CALL_FRAMES = 64
DTYPES = ("float32", "bfloat16")


def baselines(bench: Bench) -> None:
    """One frame in each number type, then the long calls in the faster, which is the harder to beat."""
    from benchmarks.agents.plain_vlm import even_frames, time_calls  # torch takes seconds to import

    def measure(row: str, dtype: str, frames: int, new_tokens: int = 1, calls: int = 1) -> None:
        if bench.ledger.lacks(TABLE, row):
            shown = even_frames(bench.footage.hour() / VIDEO_NAME, frames * calls)
            timed = time_calls([shown[n::calls] for n in range(calls)], dtype=dtype, new_tokens=new_tokens)
            written = fmean(call.completion_tokens for call in timed)
            seconds = fmean(call.seconds for call in timed)
            figures = {"dtype": dtype, "calls": calls, "tokens_written": written, "seconds": seconds}
            bench.ledger.add(TABLE, row, figures)

    for dtype in DTYPES:
        measure(f"One frame in {dtype}", dtype, 1)
    faster = min(DTYPES, key=lambda dtype: bench.ledger.tables[TABLE][f"One frame in {dtype}"]["seconds"])
    measure(CAPTION, faster, CAPTION_FRAMES, CAPTION_TOKENS, CAPTION_CALLS)
    measure(ONE_CALL, faster, ONE_CALL_FRAMES)
