"""The commands, and the one place where a user's mistake becomes a line and exit status 2."""

import atexit
import errno
import gc
import sys
from typing import NoReturn

import typer

from benchmark.cli import (
    catalogues,
    converting,
    data,
    degrading,
    experiments,
    leaderboards,
    outside,
    pictures,
    runs,
    scoring,
    sweeps,
    upkeep,
    views,
)
from benchmark.cli.reviewing import packing, surveys, verifying
from benchmark.system.imports import import_sparingly
from benchmark.system.memory import collecting_seldom
from benchmark.terminal import say, say_lines
from methods.provenance.loading import fresh_code
from methods.remedies import arose_in_a_method, in_one_line, own_lines
from zoomkit.errors import UserError

app = typer.Typer(
    help="zoombench: benchmarks for zoom super-resolution.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_TAKES_OVERRIDES = {"allow_extra_args": True, "ignore_unknown_options": True}
for open_ended in (
    experiments.run,
    sweeps.sweep,
    sweeps.trial,
    pictures.zoom,
    degrading.degrade,
    outside.check,
    outside.export,
    upkeep.download,
):
    app.command(context_settings=_TAKES_OVERRIDES)(open_ended)
for command in (
    converting.convert,
    views.tables,
    views.figure,
    views.report,
    surveys.survey,
    runs.history,
    runs.compare,
    packing.pack,
    verifying.verify,
    upkeep.status,
    upkeep.clean,
    data.prepare,
    data.inspect,
    data.camera,
    scoring.score,
):
    app.command()(command)
app.add_typer(leaderboards.app, name="leaderboard")
app.command("list")(catalogues.list_catalogue)


def main() -> None:
    atexit.register(gc.freeze)  # Python's last search for garbage takes over a second after a large run.
    import_sparingly()
    try:
        with fresh_code(), collecting_seldom():
            app(prog_name="zoombench")
    except UserError as error:
        say(f"error: {error}")
        sys.exit(2)
    except (PermissionError, NotADirectoryError, IsADirectoryError, FileExistsError, FileNotFoundError) as error:
        say(f"error: {error.filename}: {error.strerror}. Correct the path or its permissions.")
        sys.exit(2)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            _blame_the_method(error)
        say("error: the disk is full. Free some space, perhaps with `clean`, and the same command will go on.")
        sys.exit(1)
    except Exception as error:
        _blame_the_method(error)


def _blame_the_method(error: Exception) -> NoReturn:
    """Shows the method's own lines of the traceback. Any other error is our fault, and is shown whole."""
    if not arose_in_a_method(error):
        raise error
    say_lines(own_lines(error))
    say(f"error: {in_one_line(error)}")
    sys.exit(2)
