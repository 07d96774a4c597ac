"""Running research code, which takes the process for its own: it parses the command line, changes folder and prints."""

import os
import shlex
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, chdir, contextmanager, suppress
from pathlib import Path
from typing import Any

from methods.provenance.loading import once_a_command
from methods.provenance.places import is_ours, real_path
from methods.provenance.repositories import Repository, inside, working_folder
from methods.provenance.watching import watch
from methods.remedies import place_of
from zoomkit.errors import UserError

_OUTPUT, _ERRORS = 1, 2  # Their file descriptors.
_GPUS = "CUDA_VISIBLE_DEVICES"
_replacements: list[Any] = []  # A wrapper of a stream closes that stream once nothing refers to it.
_is_diverted = False


def give_arguments(repository: Repository, argv: Sequence[str]) -> None:
    """A repository's modules are imported once, so all who use it must agree on its command line."""
    given = _command_lines()
    if (known := given.setdefault(_top_of(repository), tuple(argv))) != tuple(argv):
        raise UserError(
            f"one repository is given both `argv: [{shlex.join(known)}]` and `argv: [{shlex.join(argv)}]`, but is "
            "imported only once: let its rows differ in `args`, or run them as separate experiments."
        )


def _command_lines() -> dict[Path | None, tuple[str, ...]]:
    return once_a_command(_command_lines, dict)


def _top_of(repository: Repository) -> Path | None:
    """The outermost folder from which it is known to import."""
    folders = [folder for _, folder in repository.homes] or repository.folders[:1]
    return min(folders, key=lambda folder: len(folder.parts), default=None)


@contextmanager
def as_its_own_program(repository: Repository) -> Iterator[None]:
    """It sees its own modules and none of our arguments, it prints to standard error, and the folder is put back."""
    ours = sys.argv
    sys.argv = [*ours[:1], *_command_lines().get(_top_of(repository), ())]
    try:
        with inside(repository), chdir(Path.cwd()), _printing_to_errors():
            yield
    finally:
        sys.argv = ours


@contextmanager
def as_its_own_script(repository: Repository) -> Iterator[None]:
    """For code that runs without the harness, and so can be in the folder that it changed to on import."""
    try:
        with watch(), as_its_own_program(repository), same_gpus():
            if folder := working_folder():
                os.chdir(folder)
            yield
    except SystemExit as stop:
        files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(stop.__traceback__)]
        if is_ours(real_path(files[-1])):  # It comes from a handler of a signal.
            raise
        if any(Path(file).stem in ("argparse", "optparse") for file in files):
            raise UserError(
                f"the code cannot parse its command line{place_of(stop)}: give the arguments that it needs as "
                "the setting `argv`, as in `argv: [--config, x4.yaml]`."
            ) from stop
        raise UserError(
            f'the code exits with {stop.code!r}{place_of(stop)}: put that under `if __name__ == "__main__":`.'
        ) from stop


@contextmanager
def same_gpus() -> Iterator[None]:
    """Code often names its author's cards, which would overrule --device and each job's share.

    It sees its own choice in `os.environ`, but CUDA does not: that reads the variable once, on its first use.
    """
    ours, putenv = os.environ.get(_GPUS), os.putenv

    def put_others(name: Any, value: Any) -> None:
        if os.fsdecode(name) != _GPUS:
            putenv(name, value)

    os.putenv = put_others
    try:
        yield
    finally:
        os.putenv = putenv
        if ours is None:
            os.environ.pop(_GPUS, None)
        elif os.environ.get(_GPUS) != ours:
            os.environ[_GPUS] = ours


@contextmanager
def _printing_to_errors() -> Iterator[None]:
    """Standard output holds results, which a script may read. Programs that the code starts are diverted too."""
    global _is_diverted
    output, errors, was_diverted = sys.stdout, sys.stderr, _is_diverted
    with ExitStack() as stack:
        if not was_diverted:
            with suppress(OSError):  # A process may have no standard streams.
                stack.enter_context(_descriptor_diverted())
        sys.stdout, _is_diverted = errors, True
        try:
            yield
        finally:
            _replacements.extend(stream for stream in (sys.stdout, sys.stderr) if stream is not errors)
            sys.stdout, sys.stderr, _is_diverted = output, errors, was_diverted


@contextmanager
def _descriptor_diverted() -> Iterator[None]:
    _flush()
    kept = os.dup(_OUTPUT)
    try:
        os.dup2(_ERRORS, _OUTPUT)
        yield
    finally:
        _flush()
        os.dup2(kept, _OUTPUT)
        os.close(kept)


def _flush() -> None:
    if sys.__stdout__ and not sys.__stdout__.closed:
        sys.__stdout__.flush()
