# The main job. test_cases.py runs these and describes the form.
- name: week-after-week
  steps:
    - rows: [[a, x, POINT(0 0)], [b, x, POINT(1 1)], [c, x, POINT(2 2)]]
    - expect: {}
    - rows: [[d, x, POINT(3 3)], [b, y, POINT(1 1)], [a, x, POINT(0 0)]]
      expect: {inserted: [d], updated: [b], deleted: [c]}
    - {args: [-oo, RUN=LAST], expect: {inserted: [d], updated: [b], deleted: [c]}}
    - expect: {}
- name: deleted-once-then-returns
  steps:
    - rows: [[a, x, POINT(0 0)], [b, x, POINT(1 1)]]
    - {rows: [[a, x, POINT(0 0)]], expect: {deleted: [b]}}
    - expect: {}
    - {rows: [[a, x, POINT(0 0)], [b, x, POINT(1 1)]], expect: {inserted: [b]}}
- name: partial-reads-commit-nothing
  steps:
    - rows: [[a, x, POINT(0 0)], [b, x, POINT(1 1)]]
    - rows: [[a, y, POINT(0 0)], [b, y, POINT(1 1)]]
      args: [-where, "id = 'a'"]
      expect: {updated: [a]}
    - {args: [-oo, COMMIT=NO], expect: {updated: [a, b]}}
    - {args: [-skipfailures], expect: {updated: [a, b]}}
    - {args: [-select, "id,delta_kind"], expect: {updated: [a, b]}}
    - {args: [-oo, KINDS=deleted], expect: {}}
    - expect: {updated: [a, b]}
    - expect: {}
- name: re-export-against-one-centimetre
  steps:
    - rows:
        - [start, x, "POLYGON((0 0,9 0,9 9,0 9,0 0))"]
        - [winding, x, "POLYGON((0 0,9 0,9 9,0 9,0 0))"]
        - [multi, x, "POLYGON((0 0,9 0,9 9,0 0))"]
        - [parts, x, "MULTIPOLYGON(((0 0,1 0,1 1,0 0)),((5 5,6 5,6 6,5 5)))"]
        - [moved, x, "POLYGON((0 0,9 0,9 9,0 0))"]
    - rows:
        - [start, x, "POLYGON((9 9,0 9,0 0,9 0,9 9))"]
        - [winding, x, "POLYGON((0 0,0 9,9 9,9 0,0 0))"]
        - [multi, x, "MULTIPOLYGON(((0 0,9 0,9 9,0 0)))"]
        - [parts, x, "MULTIPOLYGON(((5 5,6 5,6 6,5 5)),((0 0,1 0,1 1,0 0)))"]
        - [moved, x, "POLYGON((0 0,9.01 0,9 9,0 0))"]
      expect: {updated: [moved]}
- name: noise-across-a-cell-edge
  steps:
    - rows: [[a, x, "POLYGON((0.000499999 0,9 0,9 9,0.000500001 9,0.000499999 0))"], [b, x, POINT(0.002 0)]]
    - rows: [[a, x, "POLYGON((0.000500001 0,9 0,9 9,0.000499999 9,0.000500001 0))"], [b, x, POINT(0.003 0)]]
      expect: {updated: [b]}
- name: slow-drift-adds-up
  steps:
    - rows: [[a, x, POINT(0 0)]]
    - {rows: [[a, x, POINT(0.0004 0)]], expect: {}}
    - {rows: [[a, x, POINT(0.0008 0)]], expect: {}}
    - {rows: [[a, x, POINT(0.0012 0)]], expect: {updated: [a]}}
- name: edits-that-snapping-hides
  steps:
    - rows:
        - [sliver, x, "POLYGON((0 0,9 0,9 0.0001,0 0))"]
        - [bowtie, x, "POLYGON((0 0,9 9,9 0,0 9,0 0))"]
        - [one-way, x, "LINESTRING(0 0,9 9)"]
        - [height, x, POINT Z(0 0 1)]
        - [arc, x, "CIRCULARSTRING(0 0,1 1,2 0)"]
        - [nothing, x, null]
        - [empty, x, POLYGON EMPTY]
    - rows:
        - [sliver, x, "POLYGON((500 0,509 0,509 0.0001,500 0))"]
        - [bowtie, x, "POLYGON((0 0,9 9,9 0,0 9,0 0))"]
        - [one-way, x, "LINESTRING(9 9,0 0)"]
        - [height, x, POINT Z(0 0 2)]
        - [arc, x, "CIRCULARSTRING(0 0,1 2,2 0)"]
        - [nothing, x, null]
        - [empty, x, null]
      expect: {updated: [sliver, one-way, height, arc]}
- name: values-keep-their-boundaries
  policy: {hash: {attributes: [v, w], null_token: NIL}}
  steps:
    - columns: [id, v, w]
      rows: [[shift, ab, c, null], [separator, "a\x1fb", c, null], [blank, null, c, null], [token, null, c, null]]
    - columns: [id, v, w]
      rows: [[shift, a, bc, null], [separator, a, "b\x1fc", null], [blank, "", c, null], [token, NIL, c, null]]
      expect: {updated: [shift, separator, blank, token]}
- name: columns-are-audited
  policy: {hash: {attributes: [land_use], exclude: [stamp]}}
  steps:
    - {columns: [id, land_use, stamp], rows: [[a, x, 1, POINT(0 0)]]}
    - {columns: [stamp, extra, land_use, id], rows: [[2, new, x, a, POINT(0 0)]], expect: {}}
    - {columns: [id, stamp], rows: [[a, 3, POINT(0 0)]], refuse: [land_use]}
- name: repeated-key
  steps:
    - {rows: [[K-17, x, POINT(0 0)], [K-17, y, POINT(1 1)]], refuse: [K-17]}
    - rows: [[K-17, x, POINT(0 0)]]
- name: ratio-ceiling
  policy: {apply: {mode: upsert, deletes: soft, require_delta_ratio_below: 0.35}}
  steps:
    - {rows: [], filler: 100}
    - {rows: [], filler: 50, refuse: [require_delta_ratio_below]}
    - {rows: [], filler: 99, expect: {deleted: [f99]}}
- name: most-rows-missing
  steps:
    - {rows: [], filler: 100}
    - {rows: [], filler: 10, refuse: [require_delete_ratio_below]}
- name: empty-delivery
  steps:
    - rows: [[a, x, POINT(0 0)]]
    - {rows: [], refuse: [empty]}
    - {args: [-oo, ACCEPT=YES], expect: {deleted: [a]}}
- name: cut-shapefile
  steps:
    - {rows: [], filler: 100, shape: point, format: shp}
    - {rows: [], filler: 100, shape: point, format: shp, cut: {shp: 0.9}, refuse: [things.shp]}
    - {rows: [], filler: 100, shape: point, format: shp, expect: {}}
- name: millimetre-grid-on-degrees
  steps:
    - {crs: "EPSG:4326", rows: [[a, x, POINT(9 50)]], refuse: [grid_size]}
    - policy: {hash: {geometry: {grid_size: 1 mm}}}
    - {crs: "EPSG:4326", rows: [[a, x, POINT(9 50.0000001)]], expect: {updated: [a]}}
- name: real-countries
  policy:
    identity_column: adm0_a3
    hash: {geometry: {grid_size: 1.0e-7}, attributes: [name, iso_a2, iso_a3, sovereignt]}
  steps:
    - file: countries/old.geojson
    - {file: countries/new.geojson, expect: countries/delta.json}
    - expect: {}
- name: real-counties
  policy: {source: {layer: counties}, hash: {geometry: {grid_size: 1.0e-7}, attributes: [name]}}
  steps:
    - file: counties/old.topojson
    - {file: counties/new.topojson, expect: counties/delta.json}
