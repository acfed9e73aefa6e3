"""QGIS's "Detect dataset changes", through PyQGIS: qgis_peer.py OLD NEW ADDED DELETED COLUMN,..."""

import importlib
import sys


def main(old: str, new: str, added: str, deleted: str, columns: str) -> int:
    core, analysis = (importlib.import_module(f"qgis.{name}") for name in ("core", "analysis"))
    application = core.QgsApplication([], False)
    application.initQgis()
    provider = analysis.QgsNativeAlgorithms()
    application.processingRegistry().addProvider(provider)
    algorithm = application.processingRegistry().createAlgorithmById("native:detectvectorchanges")
    settings = {
        "ORIGINAL": old,
        "REVISED": new,
        "ADDED": added,
        "DELETED": deleted,
        "COMPARE_ATTRIBUTES": columns.split(","),
        "MATCH_TYPE": 1,  # topological, so that another start vertex is no change
    }
    _, done = algorithm.run(settings, core.QgsProcessingContext(), core.QgsProcessingFeedback())
    return 0 if done else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
