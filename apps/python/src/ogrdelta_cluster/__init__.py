"""ogrdelta on a cluster.

`stages` and `output` are the steps of a run, and know no engine. `engine` schedules them on Dask.
"""

from ogrdelta_cluster.library import DeltaError, Status

__all__ = ["DeltaError", "Status"]
