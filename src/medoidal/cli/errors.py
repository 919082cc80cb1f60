"""Turn what goes wrong into one plain message and an exit code."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from medoidal.runtime.extras import EXTRA_OF_MODULE, missing

_FLAGS = {
    "n_clusters": "k",
    "min_size": "--min-size",
    "max_size": "--max-size",
    "time_limit": "--time-limit",
    "sample_weight": "--weights",
    "metric_params": "--metric-param",
}
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """Spell out the characters that a terminal would obey."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], str(text))


def in_flags(message: object) -> str:
    """Reword a message of the library, which names Python's options."""
    return re.sub(rf"\b({'|'.join(_FLAGS)})\b", lambda match: _FLAGS[match[0]], str(message))


@contextmanager
def explained() -> Iterator[None]:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        yield
    except KeyboardInterrupt:
        click.echo("Interrupted.", err=True)
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
        sys.exit(141)
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        raise click.ClickException(str(missing(module) if module in EXTRA_OF_MODULE else error)) from None
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}." if error.filename else str(error)
        raise click.ClickException(printable(cause)) from None
    except (ValueError, MemoryError, ImportError) as error:
        raise click.ClickException(printable(in_flags(error) or "Out of memory.")) from None
