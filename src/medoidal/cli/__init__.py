"""The `medoidal` command. Only Click is imported until there is work to do, so that `--help` is instant."""

from pathlib import Path
from typing import Any

import click

from medoidal.cli.errors import explained
from medoidal.cli.options import (
    FILE,
    OUTPUT,
    ClusterCounts,
    ClusterRequest,
    GroupedCommand,
    Request,
    columns_option,
    group,
    parse_parameters,
    reading_options,
)
from medoidal.cli.process import import_numba_lightly, tuned

_POSITIVE = click.IntRange(min=1)


def launch() -> None:
    """Run the command as a process of its own."""
    with tuned():
        main(prog_name="medoidal")


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="medoidal")
def main() -> None:
    """Group the rows of a table around typical rows, the medoids.

    \b
    Examples:
      medoidal cluster customers.csv
      medoidal cluster customers.csv -k 4 -o segments.xlsx --report segments.html --save segments.medoidal
      medoidal predict segments.medoidal new.csv -o labelled.csv
    """


@main.command(cls=GroupedCommand)
@click.argument("file", type=FILE)
@click.option("-k", "ks", type=ClusterCounts(), help="How many clusters, or a range to choose from.  [default: 2..10]")
@group(
    "Results",
    click.option("-o", "--output", type=OUTPUT, help="Write the rows with their clusters: csv, tsv, xlsx, parquet, -."),
    click.option("--report", type=OUTPUT, help="Write a self-contained HTML page."),
    click.option("--save", type=OUTPUT, help="Save the model, for `medoidal predict`."),
    click.option("--json", "as_json", is_flag=True, help="Print one JSON object in place of the summary."),
)
@group(
    "Columns (repeat an option, or separate names with commas)",
    columns_option("--columns", help="Cluster on exactly these."),
    columns_option("--exclude", help="Leave these out of the distance."),
    columns_option("--category", "categories", help="Treat these as categories, whatever they look like."),
    columns_option("--number", "numbers", help="Treat these as numbers, whatever they are called."),
    click.option("--weights", metavar="COLUMN", help="Count each row as many times as this column says."),
    click.option("--match-case", is_flag=True, help="Tell categories apart by letter case and a final full stop."),
)
@group(
    "Distance",
    click.option(
        "--metric",
        metavar="NAME",
        help="euclidean, manhattan, cosine, gower, haversine, levenshtein, dtw, precomputed and others.  "
        "[default: what suits the columns]",
    ),
    click.option(
        "--metric-param",
        "metric_params",
        metavar="NAME=VALUE",
        multiple=True,
        callback=parse_parameters,
        help="A parameter of the metric, in JSON if need be: p=3.",
    ),
    click.option("--scale/--no-scale", default=None, help="Standardise numbers, or take them as they are."),
)
@group(
    "Search",
    click.option(
        "--method",
        metavar="NAME",
        default="auto",
        help="auto, thorough, exact, fasterpam, pam, alternate, clara or fastermsc.",
    ),
    click.option("--fixed", metavar="ROWS", help="Rows that must be medoids: 0,17 (from 0), or a yes/no column."),
    click.option(
        "--candidates",
        metavar="ROWS",
        help="The only other rows that may be medoids, likewise, or all.  [default: the fullest rows]",
    ),
    click.option("--min-size", type=_POSITIVE, metavar="N", help="The fewest rows in a cluster."),
    click.option("--max-size", type=_POSITIVE, metavar="N", help="The most rows in a cluster."),
    click.option(
        "--time-limit", type=click.FloatRange(min=0, min_open=True), metavar="SECONDS", help="For the search."
    ),
    click.option(
        "--seed",
        type=click.IntRange(min=0),
        metavar="N",
        default=0,
        help="The same seed, the same result.  [default: 0]",
    ),
    click.option("--jobs", type=_POSITIVE, metavar="N", help="Threads.  [default: every core]"),
)
@group(
    "Beyond one machine (FILE is a folder of Parquet files or a quoted pattern, and -o a new folder)",
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler, such as tcp://host:8786."),
    click.option("--workers", type=_POSITIVE, metavar="N", help="Run on N Dask workers, started on this machine."),
)
@reading_options
def cluster(**given: Any) -> None:
    """Cluster the rows of FILE, and say how.

    FILE is CSV, TSV, xlsx, Parquet, .npy, a list of strings, a square matrix of distances, or - for standard input.

    \b
    Examples:
      medoidal cluster customers.csv
      medoidal cluster customers.xlsx -k 3..8 -o segments.xlsx --report segments.html
      medoidal cluster points.csv -k 20 --columns x,y --no-scale --max-size 50
      medoidal cluster towns.csv -k 5 --columns lat,lon --weights population --method exact
    """
    request = ClusterRequest(**given)
    with explained():
        import_numba_lightly()
        if request.is_distributed:
            from medoidal.cli.folder_clustering import run
        elif Path(request.file).is_dir() or ("*" in request.file and not Path(request.file).exists()):
            raise click.UsageError("To cluster several Parquet files as one table, add --workers N or --scheduler.")
        else:
            from medoidal.cli.clustering import run

        run(request)


@main.command(cls=GroupedCommand)
@click.argument("model", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("file", type=FILE)
@click.option("-o", "--output", type=OUTPUT, default="-", help="csv, tsv, xlsx or parquet.  [default: standard output]")
@reading_options
def predict(model: Path, **given: Any) -> None:
    """Put each row of FILE in the nearest cluster of a saved MODEL.

    \b
    Example:
      medoidal cluster customers.csv -k 4 --save segments.medoidal
      medoidal predict segments.medoidal new.csv -o labelled.csv
    """
    with explained():
        import_numba_lightly()
        from medoidal.cli.predicting import run

        run(model, Request(**given))
