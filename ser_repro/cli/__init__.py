"""The `ser-repro` command, and the entry point of experiment scripts."""

import gc
import signal
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NoReturn

from ser_repro.cli.arguments import command_parser, script_parser
from ser_repro.cli.stopping import stoppable
from ser_repro.cli.terminal import standard_streams
from ser_repro.errors import InputError

if TYPE_CHECKING:
    from ser_repro.runs import Experiment


def exit_with(command: Callable[[], int]) -> NoReturn:
    """Run a command. Bad input ends it with one line and status 2; Ctrl-C and SIGTERM with how to go on."""
    gc.set_threshold(100_000)  # the default of 700 spends much of a short command on scanning new modules
    try:
        with standard_streams(), stoppable():
            status = command()
    except BrokenPipeError:
        status = 1
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        status = 2
    except KeyboardInterrupt as stop:
        print("Stopped. What was finished is kept: run the same command again to go on.", file=sys.stderr)
        status = 128 + (stop.args[0] if stop.args else signal.SIGINT)
    sys.exit(status)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    def command() -> int:
        parsed = vars(command_parser().parse_args(arguments))
        name = parsed.pop("command")
        # Prediction has a module of its own, so that one file is answered without loading the rest.
        if name in ("predict", "export"):
            from ser_repro.cli.using import COMMANDS
        elif name == "reproduce":
            from ser_repro.cli.reproducing import COMMANDS
        else:
            from ser_repro.cli.commands import COMMANDS
        return COMMANDS[name](**parsed)

    exit_with(command)


def run_script(experiment: "Experiment") -> NoReturn:
    """Run `experiment` with the options of `ser-repro run`, taken from the command line."""
    from ser_repro.cli.commands import run

    exit_with(lambda: run(experiment, **vars(script_parser(experiment.title).parse_args())))
