"""The `podsize` command. Each subcommand's module is imported only when it is needed."""

import gc
import io
import os
import re
import select
import signal
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import NoReturn, cast

import click

from podsize._app.stopping import wait_for_workers, watch_signals
from podsize._cli import commands
from podsize._model.errors import PodsizeError, did_you_mean
from podsize._model.version import __version__


def _command_names() -> list[str]:
    from pkgutil import iter_modules

    return [module.name.replace("_", "-") for module in iter_modules(commands.__path__)]


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return _command_names()

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = f"{commands.__name__}.{cmd_name.replace('-', '_')}"
        if not re.fullmatch("[a-z-]+", cmd_name) or not find_spec(name):
            return None
        command: click.Command = import_module(name).command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        word = args[0]
        if not (ctx.resilient_parsing or word.startswith("-") or self.get_command(ctx, word)):
            hint = did_you_mean(word, _command_names())
            hint = f" Try: podsize plan {word}" if os.path.exists(word) else hint
            ctx.fail(f"No such command {word!r}.{hint}")
        return super().resolve_command(ctx, args)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="podsize", message="%(prog)s %(version)s")
def cli() -> None:
    """What your Kubernetes containers really get, whether it fits, and what they should get.

    \b
    Examples:
      podsize plan k8s/
      podsize plan k8s/ --cluster
      podsize recommend k8s/ --prometheus http://localhost:9090
      podsize write k8s/ --request web/app:cpu=300m

    Exit status: 0 passed, 1 an error was found, 2 podsize could not run.
    """


def main() -> NoReturn:
    # A run builds millions of objects and no cycles, so collecting would only cost time.
    gc.disable()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    held: list[object] = []
    signals = _interrupt_on_signals()
    try:
        status = run(sys.argv[1:] or (["krm"] if _has_piped_input() else []), held)
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:
        status = 141
    except OSError as error:
        status = _fail(f"could not write the output: {error.strerror}.")
    if signals:
        wait_for_workers()
        status = 128 + signals[0]
    sys.stderr.flush()
    # Freeing a large plan object by object takes a noticeable part of the run.
    os._exit(status)


def _interrupt_on_signals() -> list[int]:
    """Make SIGTERM and SIGHUP unwind the run as Ctrl-C does. The list gets those that arrive."""
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        # `timeout` sends its signal twice, and the second must not cut the cleaning short.
        if len(received) == 1 or number == signal.SIGINT:
            raise KeyboardInterrupt

    for number in signal.Signals:
        is_stop = number.name in ("SIGINT", "SIGTERM", "SIGHUP")
        if is_stop and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, interrupt)
    watch_signals()
    return received


def _has_piped_input() -> bool:
    """Kustomize runs a function with no arguments, and its input on a pipe."""
    try:
        ready = not sys.stdin.isatty() and select.select([sys.stdin], [], [], 2)[0]
        return bool(ready and cast(io.BufferedReader, sys.stdin.buffer).peek(1))
    except (OSError, ValueError, AttributeError):
        return False


def run(args: list[str], held: list[object] | None = None) -> int:
    """Run a command line and return its exit status. `held` gets what is costly to free."""
    try:
        _complete_if_asked()
        with cli.make_context("podsize", args, obj=held) as context:
            return int(cli.invoke(context) or 0)
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "podsize"
        return _fail(f"{error.format_message()} See {command} --help.")
    except PodsizeError as error:
        return _fail(*error.args)
    except (KeyboardInterrupt, click.Abort):
        return 130
    except BrokenPipeError:
        raise
    except MemoryError:
        return _fail("out of memory.")
    except Exception as error:
        if os.environ.get("PODSIZE_DEBUG"):
            raise
        if isinstance(error, UnicodeEncodeError) and error.encoding != "utf-8":
            return _fail(f"{error.object} is no file name in this locale. Set PYTHONUTF8=1.")
        if isinstance(error, OSError):
            return _fail(f"{error}.")
        return _fail(f"internal error: {error!r}. Please report it; PODSIZE_DEBUG=1 shows more.")


def _complete_if_asked() -> None:
    if instruction := os.environ.get("_PODSIZE_COMPLETE"):
        from click.shell_completion import shell_complete

        raise click.exceptions.Exit(
            shell_complete(cli, {}, "podsize", "_PODSIZE_COMPLETE", instruction)
        )


def _fail(*problems: str) -> int:
    from podsize._reports.text import printable

    for problem in problems:
        for line in problem.split("\n"):
            click.echo(f"{click.style('error:', fg='red', bold=True)} {printable(line)}", err=True)
    return 2
