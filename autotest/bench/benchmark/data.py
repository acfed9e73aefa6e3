"""The data folder: deliveries and true deltas, which are made when first asked for and then kept."""

import shutil
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
from osgeo import gdal

from benchmark.parcels import Export, Layer, Parcels
from benchmark.truth import Truth

# By extension: what people call the format, and its options for ogr2ogr.
FORMATS = {
    "shp": ("Shapefile", ["-f", "ESRI Shapefile", "-lco", "RESIZE=YES"]),
    "zip": ("zipped Shapefile", ["-f", "ESRI Shapefile"]),
    "gdb": ("FileGDB", ["-f", "OpenFileGDB"]),
    "fgb": ("FlatGeobuf", ["-f", "FlatGeobuf", "-lco", "SPATIAL_INDEX=NO"]),
    "csv": (
        "CSV",
        ["-f", "CSV", "-lco", "GEOMETRY=AS_WKT", "-lco", "GEOMETRY_NAME=WKT", "-lco", "CREATE_CSVT=YES"],
    ),
    "geojson": ("GeoJSON", ["-f", "GeoJSON"]),
    "geojsonl": ("GeoJSONSeq", ["-f", "GeoJSONSeq"]),
    "parquet": ("Parquet", ["-f", "Parquet"]),
}

generator = lru_cache(maxsize=1)(Parcels)


def has_driver(extension: str) -> bool:
    name, options = FORMATS[extension]
    gdal.UseExceptions()
    found = gdal.GetDriverByName(options[1]) is not None
    if not found:
        print(f"left out: this GDAL has no {name} driver", file=sys.stderr)
    return found


@contextmanager
def making(folder: Path) -> Iterator[Path]:
    """A folder that gets its name only once it is filled, so that half a file is never kept."""
    print(f"making {folder}", file=sys.stderr)
    draft = folder.with_name(f"{folder.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    yield draft
    draft.rename(folder)


def _name(word: str, choices: dict[str, int]) -> str:
    chosen = (name if value is True else f"{name}{value}" for name, value in choices.items() if value)
    return "-".join([word, *chosen])


class Data:
    def __init__(self, root: Path, layer: Layer) -> None:
        self.layer = layer
        self.folder = root / _name("parcels", vars(layer))

    def delivery(self, export: Export, extension: str = "gpkg") -> Path:
        path = self.folder / _name(extension, vars(export)) / f"parcels.{extension}"
        if path.exists():
            return path
        with making(path.parent) as draft:
            if extension == "gpkg":
                generator(self.layer).write(draft / path.name, export)
            elif extension == "zip":
                with zipfile.ZipFile(
                    draft / path.name, "w", zipfile.ZIP_DEFLATED, compresslevel=1
                ) as archive:
                    for file in sorted(self.delivery(export, "shp").parent.iterdir()):
                        archive.write(file, file.name)
            else:
                options, source = FORMATS[extension][1], self.delivery(export)
                done = subprocess.run(["ogr2ogr", *options, draft / path.name, source], capture_output=True)
                if done.returncode:
                    raise RuntimeError(done.stderr.decode(errors="replace"))
        return path

    def truth(self, week: int) -> Truth:
        path = self.folder / f"truth-week{week}" / "indices.npz"
        if not path.exists():
            with making(path.parent) as draft:
                kinds = generator(self.layer).truth(week)
                np.savez(draft / path.name, kinds["inserted"], kinds["updated"], kinds["deleted"])
        before = self.truth(week - 1).rows if week > 1 else 0
        with np.load(path) as arrays:
            return Truth(arrays["arr_0"], arrays["arr_1"], arrays["arr_2"], before)
