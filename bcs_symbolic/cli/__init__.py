"""The `bcs-symbolic` command: one module per subcommand, each importing its layer when it runs."""

import io
import pkgutil
import sys
from importlib import import_module
from typing import Any

import click


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [m.name for m in pkgutil.iter_modules(__path__) if not m.name.startswith("_")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        """Escape a character that the output's encoding lacks, as Python does on stderr."""
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        """Report a user's mistake in one message instead of a traceback."""
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly when the reader of a pipe has gone.
        except (ValueError, OSError, ImportError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="bcs-symbolic")
def main() -> None:
    """Derive, verify and compile the error-rate theory of linear discriminant analysis."""
