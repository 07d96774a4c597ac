"""The commands, and the one place where a user's mistake becomes a line and exit status 2."""

import sys

import typer

from benchmark.cli import catalogues, data, experiments, pictures
from benchmark.terminal import say
from zoomkit.errors import UserError

app = typer.Typer(
    help="zoombench: benchmarks for zoom super-resolution.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(experiments.run)
app.command()(experiments.tables)
for command in (data.prepare, data.inspect, pictures.zoom, pictures.score):
    app.command()(command)
app.command("list")(catalogues.list_catalogue)


def main() -> None:
    try:
        app(prog_name="zoombench")
    except UserError as error:
        say(f"error: {error}")
        sys.exit(2)
    except (PermissionError, NotADirectoryError, IsADirectoryError, FileExistsError, FileNotFoundError) as error:
        say(f"error: {error.filename}: {error.strerror}. Correct the path or its permissions.")
        sys.exit(2)
