"""The features of a vector layer that changed since the last delivery.

    with ogrdelta.open("policy.yaml", source="week2.gpkg") as delta:
        load(delta.to_geopandas())
        delta.commit()

The work is done by the C library. Warnings go to the logger "ogrdelta".
"""

from ogrdelta.commands import apply, diff, init, open
from ogrdelta.delta import Delta, Layer, Table
from ogrdelta.errors import Conflict, Error, PolicyError, Refused

__all__ = [
    "Conflict",
    "Delta",
    "Error",
    "Layer",
    "PolicyError",
    "Refused",
    "Table",
    "apply",
    "diff",
    "init",
    "open",
]
