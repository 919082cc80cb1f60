"""The options that the commands share, and what they are parsed into."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Any], Any]

FILE = click.Path(allow_dash=True, readable=False)
OUTPUT = click.Path(allow_dash=True, readable=False, path_type=Path)


@dataclass(frozen=True)
class Request:
    file: str
    output: Path | None
    sheet: str | None
    encoding: str | None
    delimiter: str | None
    header: bool | None
    skip_rows: int | None
    skip_footer: int | None
    decimal: str | None
    dates: str | None
    missing: tuple[str, ...]
    not_missing: tuple[str, ...]


@dataclass(frozen=True)
class ClusterRequest(Request):
    ks: int | range | None
    report: Path | None
    save: Path | None
    as_json: bool
    columns: tuple[str, ...]
    exclude: tuple[str, ...]
    categories: tuple[str, ...]
    numbers: tuple[str, ...]
    weights: str | None
    match_case: bool
    metric: str | None
    metric_params: dict[str, Any]
    scale: bool | None
    method: str
    fixed: str | None
    candidates: str | None
    min_size: int | None
    max_size: int | None
    time_limit: float | None
    seed: int
    jobs: int | None
    scheduler: str | None
    workers: int | None

    @property
    def is_distributed(self) -> bool:
        return self.scheduler is not None or self.workers is not None


class GroupedCommand(click.Command):
    """Lists its options under the titles that `group` gave them."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [option for option in self.get_params(ctx) if isinstance(option, click.Option)]
        options.sort(key=lambda option: hasattr(option, "title"))
        for title, members in groupby(options, lambda option: getattr(option, "title", "Options")):
            with formatter.section(title):
                formatter.write_dl([record for option in members if (record := option.get_help_record(ctx))])


def group(title: str, *options: Decorator) -> Decorator:
    def decorate(function: Any) -> Any:
        for option in reversed(options):
            option(function).__click_params__[-1].title = title
        return function

    return decorate


class ClusterCounts(click.ParamType):
    name = "N|A..B"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int | range:
        match = re.fullmatch(r"([0-9]{1,9})(?:(?:\.\.|-)([0-9]{1,9}))?", str(value).strip())
        if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]):
            self.fail(f"{value!r} is neither a number of clusters, such as 4, nor a range, such as 2..10.", param, ctx)
        first, last = int(match[1]), int(match[2] or match[1])
        return first if first == last else range(first, last + 1)


def columns_option(*names: str, help: str) -> Decorator:
    return click.option(*names, metavar="NAMES", multiple=True, help=help)


def parse_parameters(ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    parameters = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise click.BadParameter(f"{pair!r} is not NAME=VALUE.")
        try:
            parameters[name] = json.loads(value.lower() if value in ("True", "False") else value)
        except ValueError:
            parameters[name] = value
    return parameters


def _parse_delimiter(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    named = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
    mark = value and named.get(value, value)
    if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n'):
        raise click.BadParameter(f"{value!r} is not one ASCII character, tab or space.")
    return mark


_ROWS = click.IntRange(min=0)

reading_options = group(
    "Reading the file (each is worked out if not given)",
    click.option("--sheet", metavar="NAME", help="The workbook's sheet."),
    click.option("--encoding", metavar="NAME", help="Such as utf-8, windows-1252 or gbk."),
    click.option("--delimiter", metavar="MARK", callback=_parse_delimiter, help="Such as ';' or tab."),
    click.option("--header/--no-header", default=None, help="Whether the first row names the columns."),
    click.option("--skip-rows", type=_ROWS, metavar="N", help="Lines above the table."),
    click.option("--skip-footer", type=_ROWS, metavar="N", help="Rows of totals or notes below the table."),
    click.option(
        "--decimal", type=click.Choice(["point", "comma", ".", ","]), metavar="point|comma", help="The decimal mark."
    ),
    click.option("--dates", type=click.Choice(["day-first", "month-first"]), help="How to read 01/02/2024."),
    click.option("--missing", metavar="TEXT", multiple=True, help="Another mark of a missing value, such as -999."),
    click.option("--not-missing", metavar="TEXT", multiple=True, help="A usual mark that is a value here, such as NA."),
)
