"""The Processing tools. Processing runs each as a task."""

import os
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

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


def _all() -> Any:
    return core.QgsProcessingParameterBoolean("ALL", "Take all layers of their files or databases", False)


def _tell(feedback: Any, lines: Iterable[str]) -> None:
    for line in lines:
        feedback.pushInfo(line)


def _warn(feedback: Any, warnings: list[str | None]) -> None:
    for warning in filter(None, warnings):
        feedback.pushWarning(warning)


class _Colouring(core.QgsProcessingLayerPostProcessorInterface):  # type: ignore[misc]
    def postProcessLayer(self, layer: Any, context: Any, feedback: Any) -> None:
        colour_by_kind(layer)


class Compare(_Tool):
    """Finds the features that were inserted, updated or deleted between two layers, as QGIS shows them: with
    their filters, joins and unsaved edits. The log names the key, and the columns that were left out.
    Or compares all layers of the two files or databases, as they are saved."""

    title = "Compare two layers"
    colourings: ClassVar[dict[str, Any]] = {}  # QGIS calls them after the tool is gone

    def initAlgorithm(self, _: object = None) -> None:
        self.declare(
            core.QgsProcessingParameterFeatureSource("OLD", "Old layer", _ANY_LAYER),
            core.QgsProcessingParameterFeatureSource("NEW", "New layer", _ANY_LAYER),
            _key("NEW"),
            _all(),
            core.QgsProcessingParameterVectorDestination("OUTPUT", "Changes"),
            numbers=_COUNTS,
        )

    def prepareAlgorithm(self, values: Values, context: Any, feedback: Any) -> bool:
        self.files = []
        self.datasets: list[str | Path] = []
        self.sources = [self.parameterAsSource(values, name, context) for name in ("OLD", "NEW")]
        for name in "OLD", "NEW":
            is_selection = isinstance(values.get(name), core.QgsProcessingFeatureSourceDefinition)
            given = values[name].source if is_selection else values.get(name)
            layer = self.parameterAsVectorLayer({name: given}, name, context)
            if layer is None:
                raise QgsProcessingException(self.invalidSourceError(values, name))
            parts = core.QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
            self.files.append(os.path.realpath(parts.get("path") or ""))
            if self.parameterAsBool(values, "ALL", context):
                if is_selection:
                    raise QgsProcessingException("A selection does not go with taking all layers")
                self.datasets.append(dataset_of(layer)[0])
        return True

    def work(self, values: Values, context: Any, feedback: Any, progress: Progress) -> Values:
        # Only an output that is named in the task's own context is added to the map.
        self.output = self.parameterAsOutputLayer(values, "OUTPUT", context)
        if os.path.realpath(self.output) in self.files:
            raise QgsProcessingException(f"{self.output} is one of the inputs; write to another file")
        key = self.parameterAsFields(values, "KEY", context) or None
        with TemporaryDirectory(prefix="ogrdelta-") as folder:
            old, new = self.datasets or [
                copy_of(source, Path(folder, stem), context, part_of(progress, start, start + 0.3))
                for source, stem, start in zip(self.sources, ["old", "new"], [0, 0.3], strict=True)
            ]
            comparing = part_of(progress, 0 if self.datasets else 0.6, 0.9)
            every = bool(self.datasets) or None
            with ogrdelta.diff(old, new, key=key, all=every, detail=True, progress=comparing) as delta:
                naming = [] if every else ["-nln", "changes"]
                done = delta.export(self.output, *naming, progress=part_of(progress, 0.9, 1))
                self.changed = [name for name, layer in delta.layers.items() if every and len(layer.table())]
        _tell(feedback, [wording.counts(delta.counts), *wording.layer_lines(delta)])
        _tell(
            feedback, [*wording.metadata_lines(delta, _CHOICES), *wording.schema_lines(delta.schema_changes)]
        )
        _warn(feedback, [*delta.warnings, *done["warnings"], done.get("lacks"), done.get("objection")])
        return {"OUTPUT": self.output, **{kind.upper(): delta.counts[kind] for kind in _COUNTS}}

    def postProcessAlgorithm(self, context: Any, feedback: Any) -> Values:
        loading = context.layersToLoadOnCompletion()
        if self.output not in loading:
            return {}
        sources = [f"{self.output}|layername={name}" for name in self.changed]
        if sources:
            project = loading.pop(self.output).project
            for source, name in zip(sources, self.changed, strict=True):
                loading[source] = context.LayerDetails(name, project, "OUTPUT")
                loading[source].forceName = True
            context.setLayersToLoadOnCompletion(loading)
        Compare.colourings = {source: _Colouring() for source in sources or [self.output]}
        for source, colouring in Compare.colourings.items():
            context.layerToLoadOnCompletionDetails(source).setPostProcessor(colouring)
        return {}


class Init(_Tool):
    """Writes a policy for a layer, or a dataset, that is delivered again and again, with the reason for each
    choice in a comment. Given a later delivery too, it measures what it would otherwise guess."""

    title = "Create a policy"

    def initAlgorithm(self, _: object = None) -> None:
        self.declare(
            core.QgsProcessingParameterVectorLayer("SOURCE", "Delivery", _ANY_LAYER),
            core.QgsProcessingParameterVectorLayer("NEWER", "A later delivery", _ANY_LAYER, optional=True),
            _key("SOURCE"),
            _all(),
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
        every = self.parameterAsBool(values, "ALL", context) or None
        layers = {layer for _, layer in self.datasets if layer and not every}
        if len(layers) > 1:
            raise QgsProcessingException(f"The layers must have one name, not {' and '.join(sorted(layers))}")
        key = self.parameterAsFields(values, "KEY", context) or None
        text = ogrdelta.init(
            *names, key=key, all=every, layer=min(layers, default=None), policy=output, progress=progress
        )
        Path(output).write_text(text, "utf-8")
        feedback.pushConsoleInfo(text)
        return {"OUTPUT": output}


class Apply(_Tool):
    """Brings a policy's tables in PostGIS, a GeoPackage or SpatiaLite up to date in one transaction, and then
    commits the delta. To look at the changes first, use Vector, ogrdelta, Review a delivery."""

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
        feedback.pushInfo(f"The delta: {wording.counts(counts)}")
        for own in done.get("layers", {"": done}).values():
            written = {name[5:]: rows for name, rows in own.items() if name.startswith("rows_")}
            feedback.pushInfo(f"{own['table']} in {done['target']}: {wording.counts(written)}")
        _tell(feedback, wording.schema_lines(done.get("schema_changes", [])))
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
