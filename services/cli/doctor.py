"""`gopzoom doctor`: what works, and how to mend what does not."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import groupby
from typing import Any

import typer

from services.cli.output import JsonFlag, progress_bar, show


def doctor(as_json: JsonFlag = False) -> None:
    """Try the settings, the storage and each agent. Exits with 1 if anything fails."""
    from services.doctor.system_checks import examine

    with progress_bar("Checking"):
        checks = examine()
    ok = all(check.status != "failed" for check in checks)
    show({"ok": ok, "checks": [asdict(check) for check in checks]}, as_json, _lines)
    raise typer.Exit(0 if ok else 1)


def _lines(report: dict[str, Any]) -> Iterator[str]:
    for subject, checks in groupby(report["checks"], lambda check: check["subject"]):
        yield subject
        yield from (f"  {check['status']:<8}{check['name']:<10}{check['detail']}" for check in checks)
    yield "Nothing failed." if report["ok"] else "Something failed. docs/settings.md explains each setting."
