"""A project whose policy has `layers`, all from one GeoPackage. The fixture `town` gives one:

def test_two_layers_change(town):
    town.send(parcels=points(3), owners=points(2))
    town.take()
    town.send(parcels=points(4))                # the other layers come again as they were
    assert town.changes() == {"parcels": {"inserted": [4]}, "owners": {}}
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from osgeo import gdal

from support import geodatabase, layers
from support.layers import Row
from support.project import Delta, Project, warnings


class Town(Project):
    """Its layers are `parcels` and `owners` at first, each with the columns id, v and geometry."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.delivery = folder / "town.gpkg"
        self.sent: dict[str, tuple[list[Sequence[Any]], str]] = {}
        self.said = ""
        self.policy(layer=None, source=self.delivery.name, layers={"parcels": {}, "owners": {}})

    def send(self, columns: str = "id v geometry", **rows: Iterable[Sequence[Any]] | None) -> Path:
        """Write the delivery anew, with these rows in these layers. None takes a layer out."""
        for name, given in rows.items():
            if given is None:
                del self.sent[name]
            else:
                self.sent[name] = (list(given), columns)
        layers.remove(self.delivery)
        part = self.folder / "part.gpkg"
        for name, (table, names) in self.sent.items():
            layers.write(part, table, names, layer=name)
            update = ["-update"] if self.delivery.exists() else []
            gdal.VectorTranslate(str(self.delivery), str(part), options=["-f", "GPKG", *update])
        layers.remove(part)
        return self.delivery

    def rows(self, commit: bool = False, **options: Any) -> dict[str, list[Row]]:
        """The rows of each layer of the delta, read in this process. `said` gets the warnings."""
        with warnings() as said:
            dataset = self.open(**options)
            found = map(dataset.GetLayer, range(dataset.GetLayerCount()))
            rows = {layer.GetName(): [layers.row_of(feature) for feature in layer] for layer in found}
            if commit:
                dataset.ExecuteSQL("COMMIT DELTA")
        self.said = "\n".join(said)
        return rows

    def changes(self, commit: bool = False, **options: Any) -> dict[str, dict[str, list[Any]]]:
        """For each layer, the ids of each kind of change."""
        return {name: Delta(rows, ["id"]).changes for name, rows in self.rows(commit, **options).items()}

    def take(self, **options: Any) -> dict[str, dict[str, list[Any]]]:
        """As `changes`, and commit."""
        return self.changes(True, **options)


class Supplier(Town):
    """Its layers are those of `geodatabase`."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.delivery = folder / "city.gdb.zip"
        owners = {"attributes": ["name"], "geometry": {"method": "none"}}
        self.policy(
            source=self.delivery.name,
            layers={
                "owners": {"identity_column": "owner_id", "hash": owners},
                "parcels": {
                    "identity_column": "pin",
                    "hash": {"attributes": ["owner_id", "land_use", "floors"]},
                },
                "trees": {"identity_column": "tree_id", "hash": {"attributes": ["land_use", "height"]}},
            },
        )
        self.deliver_city()

    def deliver_city(self, **contents: Any) -> Path:
        """Write the delivery anew. See `geodatabase.write`."""
        return geodatabase.write(self.delivery, **contents)

    def changes(self, commit: bool = False, **options: Any) -> dict[str, dict[str, list[Any]]]:
        """For each layer, the keys of each kind of change."""
        return {
            name: Delta(rows, [self.settings["layers"][name]["identity_column"]]).changes
            for name, rows in self.rows(commit, **options).items()
        }
