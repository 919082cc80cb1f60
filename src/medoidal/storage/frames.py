"""The medoids' rows, in the user's own kind of table, as plain data and back."""

import io
import sys
from typing import Any

import numpy as np


def _is(rows: Any, package: str, *kinds: str) -> bool:
    return package in sys.modules and isinstance(rows, tuple(getattr(sys.modules[package], kind) for kind in kinds))


def pack_rows(rows: Any) -> dict[str, Any]:
    file = io.BytesIO()
    if _is(rows, "pandas", "DataFrame", "Series"):
        frame = rows.to_frame() if rows.ndim == 1 else rows
        columns = [[name, _pack_series(series)] for name, series in frame.items()]
        return {"kind": "pandas", "rows": {"index": rows.index.tolist(), "columns": columns}, "flat": rows.ndim == 1}
    if _is(rows, "polars", "DataFrame", "Series"):
        flat = _is(rows, "polars", "Series")
        (rows.to_frame() if flat else rows).write_parquet(file)
        return {"kind": "polars", "rows": file.getvalue(), "flat": flat}
    if _is(rows, "pyarrow", "Table", "RecordBatch", "Array", "ChunkedArray"):
        import pyarrow.parquet

        flat = not hasattr(rows, "column_names")
        pyarrow.parquet.write_table(pyarrow.table({"": rows} if flat else rows), file)
        return {"kind": "pyarrow", "rows": file.getvalue(), "flat": flat}
    if _is(rows, "pandas", "Index") or hasattr(rows, "isna"):
        rows = np.asarray(rows)
    return {"kind": "plain", "rows": rows, "flat": False}


def _pack_series(series: Any) -> dict[str, Any]:
    values = [None if gap else _plain(value) for value, gap in zip(series.tolist(), series.isna(), strict=True)]
    if series.dtype.name != "category":
        return {"values": values, "dtype": str(series.dtype)}
    return {"values": values, "dtype": [list(map(_plain, series.cat.categories)), series.cat.ordered]}


def _plain(level: Any) -> Any:
    """An interval, as `pandas.cut` makes, is kept as its text."""
    return str(level) if _is(level, "pandas", "Interval", "Period") else level


def unpack_rows(kind: str, rows: Any, flat: bool) -> Any:
    if kind == "pandas":
        import pandas as pd

        columns = {
            name: pd.Series(
                saved["values"],
                rows["index"],
                saved["dtype"] if isinstance(saved["dtype"], str) else pd.CategoricalDtype(*saved["dtype"]),
                name,
            )
            for name, saved in rows["columns"]
        }
        return next(iter(columns.values())) if flat else pd.DataFrame(columns)
    if kind == "polars":
        import polars as pl

        frame = pl.read_parquet(io.BytesIO(rows))
        return frame.to_series() if flat else frame
    if kind == "pyarrow":
        import pyarrow.parquet

        table = pyarrow.parquet.ParquetFile(io.BytesIO(rows)).read()
        return table.column(0) if flat else table
    return rows
