"""Time ogrdelta against plain GDAL and its peers, and print a Markdown table.

The exit status is 1 if a job failed or gave a wrong delta. A missed target shows only in the table.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from support import build

build.enter()  # before GDAL's bindings look for their drivers

from benchmark import (  # noqa: E402
    cluster_jobs,
    file_jobs,
    layer_jobs,
    match_jobs,
    peer_jobs,
    postgis_jobs,
    table,
    time_jobs,
)
from benchmark.data import FORMATS, has_driver  # noqa: E402
from benchmark.parcels import Export  # noqa: E402
from benchmark.timing import run  # noqa: E402
from benchmark.workspace import Bench  # noqa: E402


def generate(bench: Bench) -> Iterator[table.Row]:
    """Only make the deliveries of the weekly jobs and the peers, in every format that this GDAL writes."""
    bench.data().truth(2)
    for export in Export(1), *file_jobs.SECOND_WEEKS.values(), Export(2, exact=True):
        bench.data().delivery(export)
    for extension in filter(has_driver, FORMATS):
        data = file_jobs.data_in(extension, bench)
        data.truth(2)
        for export in Export(1), file_jobs.USUAL_WEEK:
            data.delivery(export, extension)
        if extension == "parquet":
            data.delivery(file_jobs.EXACT_WEEK, extension)
    return iter(())


JOBS: dict[str, Callable[[Bench], Iterator[table.Row]]] = {
    "status": file_jobs.status,
    "weekly": file_jobs.weekly,
    **{extension: partial(file_jobs.from_format, extension) for extension in FORMATS},
    "grid": file_jobs.grid,
    "first": file_jobs.first,
    "every_row": file_jobs.every_row,
    "scale": file_jobs.scale,
    "store": file_jobs.store,
    "shapes": file_jobs.shapes,
    "layers": layer_jobs.layers,
    "match": match_jobs.match,
    "crowds": match_jobs.crowds,
    "postgis": postgis_jobs.from_table,
    "apply": postgis_jobs.apply,
    "stateful": postgis_jobs.stateful,
    "copy": peer_jobs.copy,
    "duckdb": peer_jobs.duckdb,
    "geodiff": peer_jobs.geodiff,
    "qgis": peer_jobs.qgis,
    "cluster": cluster_jobs.cluster,
    "past": time_jobs.past,
    "generate": generate,
}
OPT_IN = ["scale", "qgis", "cluster", "past", "generate"]


def job_names(text: str) -> list[str]:
    usual = [name for name in JOBS if name not in OPT_IN]
    names = [name for word in text.split(",") for name in (usual if word == "default" else [word])]
    if unknown := [name for name in names if name not in JOBS]:
        raise argparse.ArgumentTypeError(f"there is no job {unknown[0]}; choose from {', '.join(JOBS)}")
    return names


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__, allow_abbrev=False)
    jobs = f"from {', '.join(JOBS)}; or default, which is all but {', '.join(OPT_IN)}"
    parser.add_argument("--count", type=int, default=2_000_000, metavar="N", help="features (2000000)")
    parser.add_argument("--only", type=job_names, default="default", metavar="NAME,...", help=jobs)
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="runs to take the median of (3)")
    parser.add_argument("--build", metavar="DIR", help="a finished build to use as it is")
    data, purpose = build.FOLDER / "bench-data", "where generated data is kept (bench-data in the build)"
    parser.add_argument("--data", type=Path, default=data, metavar="DIR", help=purpose)
    options = parser.parse_args()
    if options.count < 100 or options.repeats < 1:
        parser.error("--count must be at least 100, and --repeats at least 1")
    return options


def main() -> int:
    options = arguments()
    data = options.data.resolve()
    data.mkdir(parents=True, exist_ok=True)
    gdal, cpus = run(["ogr2ogr", "--version"]).split(",")[0], len(os.sched_getaffinity(0))
    print(f"{options.count:,} parcels, 1 % changed; {gdal}; {cpus} CPUs; median of {options.repeats}.\n")
    print(table.HEADER, flush=True)
    failed = False
    for name in options.only:
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=data) as scratch:
            try:
                for row in JOBS[name](Bench(options.count, options.repeats, data, Path(scratch))):
                    print(row, flush=True)
            except (RuntimeError, OSError) as error:
                print(table.failure(name), flush=True)
                print(f"{name}: {error}", file=sys.stderr)
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
