"""The `likelier` command.

Each module here is one subcommand, and imports what it needs only when it runs, so that help and
the calculators start quickly.
"""

import keyword
import pkgutil
from importlib import import_module
from typing import Any

import click


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        names = (module.name for module in pkgutil.iter_modules(__path__))
        # A command whose name is a Python keyword lives in a module with a trailing underscore.
        return sorted(name.rstrip("_") for name in names if not name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = f"{cmd_name}_" if keyword.iskeyword(cmd_name) else cmd_name
        command: click.Command = import_module(f"{__name__}.{module}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            from likelier.errors import LikelierError

            if isinstance(error, LikelierError):
                raise click.ClickException(str(error)) from None
            raise


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="likelier")
def main() -> None:
    """Self-hosted Bayesian A/B testing.

    LIKELIER_DATABASE_URL names the database; by default it is likelier.db in this folder.
    """
