"""Segment a table of mixed columns, save the model, and assign new rows with it."""

import tempfile
from pathlib import Path

import polars as pl

from medoidal import KMedoids, load, save, select_k

customers = pl.read_csv(Path(__file__).with_name("customers.csv"), try_parse_dates=True)
# An id tells rows apart without describing them.
features = customers.drop(customers.columns[0])
known, new = features.head(-10), features.tail(10)

k = select_k(known, range(2, 9), metric="gower", random_state=0).best_k
model = KMedoids(k, metric="gower", random_state=0).fit(known)
print(f"{k} segments. The customer who is most typical of each:")
print(model.cluster_centers_)

with tempfile.TemporaryDirectory() as folder:
    save(model, Path(folder) / "segments.medoidal")
    print("Segments of the new rows:", load(Path(folder) / "segments.medoidal").predict(new))
