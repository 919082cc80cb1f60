"""Messages and progress, on standard error."""

import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import click

from medoidal.cli.errors import in_flags, printable


def tell(messages: Iterable[str]) -> None:
    for message in messages:
        click.secho(printable(message), err=True, dim=True)


@contextmanager
def working(task: str) -> Iterator[None]:
    """Show a spinner, on a terminal only."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("dots", Text(printable(task)))
    with Live(spinner, console=Console(stderr=True), transient=True, redirect_stdout=False):
        yield


@contextmanager
def collecting_warnings() -> Iterator[list[str]]:
    """Gather the library's warnings as plain messages."""
    messages: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield messages
    messages.extend(dict.fromkeys(in_flags(w.message) for w in caught if issubclass(w.category, UserWarning)))
