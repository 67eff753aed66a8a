"""Times as people read them."""


def clock(time_s: float) -> str:
    """`1:02.5`, or `1:01:02.5` from an hour on."""
    minutes, tenths = divmod(round(time_s * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{tenths / 10:04.1f}" if hours else f"{minutes}:{tenths / 10:04.1f}"


def span(start_s: float, end_s: float) -> str:
    return f"from {clock(start_s)} to {clock(end_s)}"


def length(seconds: float) -> str:
    """`2.5 s`, `42 s`, `3 min 5 s` or `1 h 2 min`."""
    if seconds < 9.95:
        return f"{round(seconds, 1):g} s"
    minutes, whole = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return " ".join(
        f"{amount} {unit}" for amount, unit in ((hours, "h"), (minutes, "min"), (whole, "s")) if amount
    )
