"""The command line. Commands import what they need when they run, so that `--help` returns at once."""

import gc

import typer

from services.cli import doctor, evaluate, exports, library, mcp, motion, questions, service, speakers, train
from services.cli.output import reporting_errors

# At Python's 700, a command spends much of its start collecting while its libraries are imported.
OBJECTS_BETWEEN_COLLECTIONS = 50_000

app = typer.Typer(
    help="Ask questions about long videos and see the moments that prove each answer.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(service.serve)
app.command()(questions.ask)
app.command()(library.ingest)
app.command()(questions.search)
app.command()(exports.notes)
app.command()(exports.shots)
app.command()(exports.export)
app.command("list")(library.list_videos)
app.command()(library.remove)
app.command()(speakers.speakers)
app.command()(motion.motion)
app.command()(doctor.doctor)
app.command()(service.reindex)
app.command()(service.backup)
app.command()(service.worker)
app.command()(mcp.mcp)
app.command("eval")(evaluate.evaluate)
app.command()(train.train)


def main() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    with reporting_errors():
        app()
