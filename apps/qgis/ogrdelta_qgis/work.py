"""Calls to the library from QGIS: away from the main thread, with progress and cancel."""

import ctypes
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ogrdelta import library
from ogrdelta.errors import Status, error_of
from ogrdelta.library import Progress
from osgeo import gdal
from qgis.core import QgsTask


def need_driver() -> None:
    """Load the library by way of the driver, which first checks that it was built for the GDAL of QGIS."""
    driver = Path(library.path()).parent / "gdalplugins" / "ogr_DELTA.so"
    gdal.ErrorReset()
    if not gdal.GetDriverByName("DELTA") and driver.is_absolute() and driver.exists():
        ctypes.CDLL(str(driver)).RegisterOGRDELTA()
    if not gdal.GetDriverByName("DELTA"):
        remedy = "Install ogrdelta for the GDAL of this QGIS, or name its folder in GDAL_DRIVER_PATH"
        raise error_of(Status.FAILED, gdal.GetLastErrorMsg() or f"The DELTA driver is missing. {remedy}.")


def progress_of(feedback: Any) -> Progress:
    """For a QgsTask or a QgsFeedback."""

    def report(done: float) -> None:
        if feedback.isCanceled():
            raise error_of(Status.CANCELLED, "Cancelled. Nothing was committed.")
        feedback.setProgress(100 * done)

    return report


def part_of(progress: Progress, start: float, end: float) -> Progress:
    return lambda done: progress(start + done * (end - start))


class Task(QgsTask):  # type: ignore[misc]
    """Runs `work`. Then, on the main thread, `then` gets its result or its exception."""

    def __init__(self, title: str, work: Callable[[Progress], object], then: Callable[[Any], None]) -> None:
        super().__init__(title)
        self.work, self.then = work, then
        self.result: object = error_of(Status.CANCELLED, "Cancelled before it began.")

    def run(self) -> bool:
        try:
            need_driver()
            self.result = self.work(progress_of(self))
        except Exception as error:  # QGIS would only log it
            self.result = error
        return not isinstance(self.result, Exception)

    def finished(self, _: bool) -> None:
        self.then(self.result)
