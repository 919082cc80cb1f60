"""Fits on a local Dask cluster: their speed beside a local fit, and their traffic on more rows than memory holds.

The suites make their own rows. `memory` writes 4.3 GB of them to the system's temporary folder, and deletes them.
"""

import statistics
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from distributed import Client, LocalCluster, SchedulerPlugin, wait

from benchmarks.harness import main, measure
from medoidal import k_medoids

PARTITION_ROWS = 125_000
WORKER_MEMORY = 700_000_000


def partition(number):
    """Rows of 16 columns from a mixture of 50 groups that all partitions share."""
    centres, rng = 2 * np.random.default_rng(0).normal(size=(50, 16)), np.random.default_rng(number + 1)
    return centres[rng.integers(50, size=PARTITION_ROWS)] + rng.normal(size=(PARTITION_ROWS, 16))


@contextmanager
def cluster(n_workers, memory_limit="auto"):
    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None, "memory_limit": memory_limit}
    with LocalCluster(n_workers=n_workers, **settings) as workers, Client(workers) as client:
        k_medoids(da.from_array(partition(0), PARTITION_ROWS // 4), 10)  # loads the kernels
        yield client


def timed_fits(X, k, seeds):
    runs = [measure(partial(k_medoids, X, k, n_jobs=2, random_state=seed)) for seed in seeds]
    return statistics.median(run.seconds for run in runs), statistics.mean(run.result.loss for run in runs)


def held_on_workers(n):
    parts = [dask.delayed(partition)(number) for number in range(n // PARTITION_ROWS)]
    X = da.concatenate([da.from_delayed(part, (PARTITION_ROWS, 16), float) for part in parts]).persist()
    wait(X)
    return X


def speed(n, ks, arguments):
    """The rows are in memory for every contestant."""
    X = np.concatenate([partition(number) for number in range(n // PARTITION_ROWS)])
    k_medoids(X[: 2 * PARTITION_ROWS], 10)  # loads the kernels
    found = [{k: timed_fits(X, k, arguments.seeds) for k in ks}]
    for n_workers in 1, 2:
        with cluster(n_workers):
            X = held_on_workers(n)
            found.append({k: timed_fits(X, k, arguments.seeds) for k in ks})
    print("| rows, k | local, 2 threads | 1 worker | 2 workers | against local | against 1 worker | loss |")
    print("| --- " * 7 + "|")
    for k in ks:
        (local, local_loss), (one, _), (two, loss) = (each[k] for each in found)
        print(
            f"| {n:,}, {k} | {local:.2f} s | {one:.2f} s | {two:.2f} s "
            f"| {two / local:.2f}× the time | {one / two:.2f}× as fast | {loss / local_loss - 1:+.3%} |"
        )
    print("\nTargets: at most 2× the local time, at least 1.6× as fast as one worker, and a loss within 0.2%.")


class Rounds(SchedulerPlugin):
    count = 0

    def update_graph(self, *_, **__):
        self.count += 1


def write_partition(folder, number):
    table = pd.DataFrame(partition(number)).add_prefix("x")
    table.to_parquet(folder / f"{number:04}.parquet", compression=None, use_dictionary=False)


def loopback_bytes():
    return sum(each.bytes_sent for name, each in psutil.net_io_counters(pernic=True).items() if name.startswith("lo"))


def cpu_seconds(client):
    return sum(client.run(time.process_time).values())


def memory(_):
    """Traffic is every byte on the loopback interface, so run nothing else. The client's process has the scheduler."""
    print(
        "| rows | Parquet | of the workers' memory | workers' CPU | rounds | traffic | client's peak | workers lost |"
    )
    print("| --- " * 8 + "|")
    with tempfile.TemporaryDirectory() as name, cluster(2, WORKER_MEMORY) as client:
        dask.compute([dask.delayed(write_partition)(Path(name), number) for number in range(270)])
        client.cluster.scheduler.add_plugin(rounds := Rounds())
        for n_files in 27, 270:
            files, workers = sorted(Path(name).iterdir())[:n_files], set(client.nthreads())
            X, size = dd.read_parquet(files), sum(file.stat().st_size for file in files)
            rounds.count, sent, held = 0, loopback_bytes(), psutil.Process().memory_info().rss
            before, run = cpu_seconds(client), measure(partial(k_medoids, X, 100, random_state=0))
            print(
                f"| {n_files * PARTITION_ROWS:,} | {size / 1e9:.2f} GB | {size / (2 * WORKER_MEMORY):.1f}× "
                f"| {cpu_seconds(client) - before:.0f} s | {rounds.count} | {(loopback_bytes() - sent) / 1e6:.0f} MB "
                f"| {held / 1e6 + run.peak_mb:.0f} MB | {len(workers - set(client.nthreads()))} |"
            )
    print("\nTargets: 3× the workers' memory, a client under 1 GB, and no more rounds at 10 n than at n.")


if __name__ == "__main__":
    suites = {"million": partial(speed, 10**6, (10, 100)), "ten-million": partial(speed, 10**7, (100,))}
    main(suites | {"memory": memory}, __doc__)
