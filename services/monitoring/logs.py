"""Logging in which every line names the request or the job that it belongs to."""

import json
import logging
from contextvars import ContextVar

subject: ContextVar[str] = ContextVar("subject", default="-")


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {"time": self.formatTime(record), "level": record.levelname, "subject": subject.get()}
        return json.dumps(line | {"message": super().format(record)})


def configure_logging(level: int, as_json: bool = False) -> None:
    def name_subject(record: logging.LogRecord) -> bool:
        record.subject = subject.get()
        return True

    handler = logging.StreamHandler()
    handler.addFilter(name_subject)
    plain = logging.Formatter("%(asctime)s %(levelname)s [%(subject)s] %(message)s")
    handler.setFormatter(JsonLines() if as_json else plain)
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    jobs = logging.getLogger("dbos")  # which otherwise adds a handler with a format of its own
    jobs.handlers, jobs.propagate = [handler], False
    for package in ("services", "agents", "memory", "motion"):
        logging.getLogger(package).setLevel(level)
