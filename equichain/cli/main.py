"""The `equichain` command."""

import gc
import io
import pkgutil
import sys
from importlib import import_module
from typing import Any

import click

from equichain.cli import commands
from equichain.errors import EquichainError, suggest

INTERRUPTED = 130


class Commands(click.Group):
    """Loads a command only when it is called, and turns users' errors into a message and an exit status."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        _print_any_text()
        return super().main(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in (names := self.list_commands(ctx)):
            ctx.fail(f"No such command '{cmd_name}'. {suggest(cmd_name, names)}")
        command: click.Command = import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except EquichainError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(error.exit_status)
        except BaseException as error:
            if not _interrupted(error):
                raise
            click.echo("\nInterrupted.", err=True)
            ctx.exit(INTERRUPTED)


def _print_any_text() -> None:
    """Files and pipes get UTF-8, not a Windows code page. A terminal gets escapes for the characters it lacks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")


def _interrupted(error: BaseException | None) -> bool:
    """Libraries wrap a Ctrl-C that lands inside them in errors of their own."""
    return error is not None and (
        isinstance(error, KeyboardInterrupt) or _interrupted(error.__cause__ or error.__context__)
    )


@click.group("equichain", cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="equichain")
def main() -> None:
    """Put every form of a test on one scale, with standard errors and an audit trail.

    Exit status: 0 done, 2 bad usage, plan or data, 3 held for a person, 4 store damaged or result not
    reproduced.
    """
    gc.set_threshold(50_000)  # Imports make many objects and no garbage.
