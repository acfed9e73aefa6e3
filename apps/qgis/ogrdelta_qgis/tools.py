"""The Processing tools. Processing runs each as a task."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ogrdelta
from ogrdelta.library import Progress
from qgis import core
from qgis.core import QgsProcessing, QgsProcessingException

from ogrdelta_qgis import wording
from ogrdelta_qgis.datasets import copy_of, dataset_of
from ogrdelta_qgis.drawing import colour_by_kind
from ogrdelta_qgis.work import need_driver, part_of, progress_of

Values = dict[str, Any]

_ANY_LAYER = [QgsProcessing.TypeVector]
_COUNTS = ["inserted", "updated", "deleted", "unchanged"]
_CHOICES = {
    "identity_column": "Key",
    "identity_reason": "Why that key",
    "ignored_columns": "Columns that are not compared",
    "added_columns": "Columns that came",
    "removed_columns": "Columns that went",
    "renamed_columns": "Columns that were renamed",
    "crs_note": "CRS",
}


class _Tool(core.QgsProcessingAlgorithm):  # type: ignore[misc]
    """A tool's docstring is its help."""

    title: str

    def name(self) -> str:
        return type(self).__name__.lower()

    def displayName(self) -> str:
        return self.title

    def shortHelpString(self) -> str:
        return " ".join((self.__doc__ or "").split())

    def createInstance(self) -> "_Tool":
        return type(self)()

    def declare(self, *parameters: Any, numbers: list[str]) -> None:
        for parameter in parameters:
            self.addParameter(parameter)
        for name in numbers:
            self.addOutput(core.QgsProcessingOutputNumber(name.upper(), name.capitalize()))

    def processAlgorithm(self, values: Values, context: Any, feedback: Any) -> Values:
        try:
            need_driver()
            return self.work(values, context, feedback, progress_of(feedback))
        except (ogrdelta.Error, OSError) as error:
            raise QgsProcessingException(str(error)) from None

    def work(self, values: Values, context: Any, feedback: Any, progress: Progress) -> Values:
        raise NotImplementedError


def _key(layer: str) -> Any:
    return core.QgsProcessingParameterField(
        "KEY", "Key (else it is found)", parentLayerParameterName=layer, allowMultiple=True, optional=True
    )


def _warn(feedback: Any, warnings: list[str | None]) -> None:
    for warning in filter(None, warnings):
        feedback.pushWarning(warning)


class _Colouring(core.QgsProcessingLayerPostProcessorInterface):  # type: ignore[misc]
    def postProcessLayer(self, layer: Any, context: Any, feedback: Any) -> None:
        colour_by_kind(layer)


class Compare(_Tool):
    """Finds the features that were inserted, updated or deleted between two layers, as QGIS shows them: with
    their filters, joins and unsaved edits. The log names the key, and the columns that were left out."""

    title = "Compare two layers"
    colouring: Any = None  # QGIS calls it after the tool is gone

    def initAlgorithm(self, _: object = None) -> None:
        self.declare(
            core.QgsProcessingParameterFeatureSource("OLD", "Old layer", _ANY_LAYER),
            core.QgsProcessingParameterFeatureSource("NEW", "New layer", _ANY_LAYER),
            _key("NEW"),
            core.QgsProcessingParameterVectorDestination("OUTPUT", "Changes"),
            numbers=_COUNTS,
        )

    def prepareAlgorithm(self, values: Values, context: Any, feedback: Any) -> bool:
        self.files = []
        self.sources = [self.parameterAsSource(values, name, context) for name in ("OLD", "NEW")]
        for name in "OLD", "NEW":
            is_selection = isinstance(values.get(name), core.QgsProcessingFeatureSourceDefinition)
            given = values[name].source if is_selection else values.get(name)
            layer = self.parameterAsVectorLayer({name: given}, name, context)
            if layer is None:
                raise QgsProcessingException(self.invalidSourceError(values, name))
            parts = core.QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
            self.files.append(os.path.realpath(parts.get("path") or ""))
        return True

    def work(self, values: Values, context: Any, feedback: Any, progress: Progress) -> Values:
        # Only an output that is named in the task's own context is added to the map.
        self.output = self.parameterAsOutputLayer(values, "OUTPUT", context)
        if os.path.realpath(self.output) in self.files:
            raise QgsProcessingException(f"{self.output} is one of the inputs; write to another file")
        key = self.parameterAsFields(values, "KEY", context) or None
        with TemporaryDirectory(prefix="ogrdelta-") as folder:
            old = copy_of(self.sources[0], Path(folder, "old"), context, part_of(progress, 0, 0.3))
            new = copy_of(self.sources[1], Path(folder, "new"), context, part_of(progress, 0.3, 0.6))
            with ogrdelta.diff(old, new, key=key, detail=True, progress=part_of(progress, 0.6, 0.9)) as delta:
                done = delta.export(self.output, "-nln", "changes", progress=part_of(progress, 0.9, 1))
        feedback.pushInfo(wording.counts(delta.counts))
        for name, label in _CHOICES.items():
            if name in delta.metadata:
                feedback.pushInfo(f"{label}: {delta.metadata[name]}")
        _warn(feedback, [*delta.warnings, *done["warnings"], done.get("lacks")])
        return {"OUTPUT": self.output, **{kind.upper(): delta.counts[kind] for kind in _COUNTS}}

    def postProcessAlgorithm(self, context: Any, feedback: Any) -> Values:
        if context.willLoadLayerOnCompletion(self.output):
            Compare.colouring = _Colouring()
            context.layerToLoadOnCompletionDetails(self.output).setPostProcessor(Compare.colouring)
        return {}


class Init(_Tool):
    """Writes a policy for a layer that is delivered again and again, with the reason for each choice in a
    comment. Given a later delivery too, it measures what it would otherwise guess."""

    title = "Create a policy"

    def initAlgorithm(self, _: object = None) -> None:
        self.declare(
            core.QgsProcessingParameterVectorLayer("SOURCE", "Delivery", _ANY_LAYER),
            core.QgsProcessingParameterVectorLayer("NEWER", "A later delivery", _ANY_LAYER, optional=True),
            _key("SOURCE"),
            core.QgsProcessingParameterFileDestination("OUTPUT", "Policy", "Policies (*.yaml *.yml *.delta)"),
            numbers=[],
        )

    def prepareAlgorithm(self, values: Values, context: Any, feedback: Any) -> bool:
        given = [name for name in ("SOURCE", "NEWER") if values.get(name)]
        self.datasets = []
        for name in given:
            if (layer := self.parameterAsVectorLayer(values, name, context)) is None:
                raise QgsProcessingException(self.invalidSourceError(values, name))
            self.datasets.append(dataset_of(layer))
        return True

    def work(self, values: Values, context: Any, feedback: Any, progress: Progress) -> Values:
        output = self.parameterAsFileOutput(values, "OUTPUT", context)
        names = [name for name, _ in self.datasets]
        layers = {layer for _, layer in self.datasets if layer}
        if len(layers) > 1:
            raise QgsProcessingException(f"The layers must have one name, not {' and '.join(sorted(layers))}")
        key = self.parameterAsFields(values, "KEY", context) or None
        text = ogrdelta.init(
            *names, key=key, layer=min(layers, default=None), policy=output, progress=progress
        )
        Path(output).write_text(text, "utf-8")
        feedback.pushConsoleInfo(text)
        return {"OUTPUT": output}


class Apply(_Tool):
    """Brings a table in PostGIS, a GeoPackage or SpatiaLite up to date in one transaction, and then commits
    the delta. To look at the changes first, use Vector, ogrdelta, Review a delivery."""

    title = "Apply a delta"

    def initAlgorithm(self, _: object = None) -> None:
        self.declare(
            core.QgsProcessingParameterFile("POLICY", "Policy", fileFilter="Policies (*.yaml *.yml *.delta)"),
            core.QgsProcessingParameterFile("SOURCE", "Delivery (else the policy's)", optional=True),
            core.QgsProcessingParameterString(
                "TARGET", "Target: a file or PG:… (else the policy's)", optional=True
            ),
            core.QgsProcessingParameterString(
                "HOLD", "Hold the changes that meet this condition", optional=True
            ),
            core.QgsProcessingParameterString("DELTA_ID", "Only if the delta has this id", optional=True),
            core.QgsProcessingParameterBoolean("ACCEPT", "Pass the guards", False),
            core.QgsProcessingParameterBoolean("DRY_RUN", "Only say what would be done", False),
            numbers=[*_COUNTS, "held", "run"],
        )

    def work(self, values: Values, context: Any, feedback: Any, progress: Progress) -> Values:
        options = {name: self.parameterAsBool(values, name, context) for name in ("ACCEPT", "DRY_RUN")}
        for name in "SOURCE", "TARGET", "HOLD", "DELTA_ID":
            options[name] = self.parameterAsString(values, name, context) or None
        done = ogrdelta.apply(self.parameterAsFile(values, "POLICY", context), progress=progress, **options)
        counts = {kind: done.get(kind, 0) for kind in [*_COUNTS, "held"]}
        written = {name[5:]: rows for name, rows in done.items() if name.startswith("rows_")}
        feedback.pushInfo(f"The delta: {wording.counts(counts)}")
        feedback.pushInfo(f"{done['table']} in {done['target']}: {wording.counts(written)}")
        no_run = "A dry run: nothing was changed." if options["DRY_RUN"] else "There is no new run."
        feedback.pushInfo(f"Run {done['run']} is committed." if done["run"] else no_run)
        _warn(feedback, done["warnings"])
        return {"RUN": done["run"], **{kind.upper(): rows for kind, rows in counts.items()}}


class Provider(core.QgsProcessingProvider):  # type: ignore[misc]
    def id(self) -> str:
        return "ogrdelta"

    def name(self) -> str:
        return "ogrdelta"

    def supportsNonFileBasedOutput(self) -> bool:
        return False

    def loadAlgorithms(self) -> None:
        for tool in Compare, Init, Apply:
            self.addAlgorithm(tool())
