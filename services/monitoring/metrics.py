"""Prometheus metrics."""

from prometheus_client import Counter, Gauge, Histogram

SECONDS = (0.01, 0.05, 0.2, 1, 2, 5, 10, 30, 60, 300)

requests = Histogram(
    "gopzoom_request_seconds", "HTTP requests", ["method", "route", "status"], buckets=SECONDS
)
questions = Histogram(
    "gopzoom_question_seconds", "Questions answered", ["strategy", "found"], buckets=SECONDS
)
questions_running = Gauge("gopzoom_questions_running", "Questions in progress")
usage = Counter("gopzoom_model_usage", "What questions sent to models and got back", ["unit"])
steps = Histogram("gopzoom_ingest_step_seconds", "Steps of ingest", ["stage"], buckets=SECONDS)
ingests = Counter("gopzoom_ingests", "Attempts at ingest that this process ended", ["outcome"])
videos = Gauge("gopzoom_videos", "Videos in the library", ["status"])
free_bytes = Gauge("gopzoom_free_bytes", "Free space in the data folder")
