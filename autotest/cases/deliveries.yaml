# Deliveries as suppliers really send them. test_cases.py runs these and describes the form.
- name: key-changes-type
  steps:
    - rows: [[7, x, POINT(0 0)], [8, x, POINT(1 1)]]
    - {rows: [[7.0, x, POINT(0 0)], [8.0, x, POINT(1 1)]], expect: {}}
    - {rows: [["7", x, POINT(0 0)], ["008", x, POINT(1 1)]], expect: {inserted: ["008"], deleted: [8]}}
- name: number-changes-type
  steps:
    - rows: [[a, 7, null], [b, 7, null]]
    - {rows: [[a, 7.0, null], [b, 7.5, null]], expect: {updated: [b]}}
    - {rows: [[a, "7", null], [b, "7.50", null]], expect: {}}
- name: fifteen-digits
  steps:
    - rows: [[a, 0.30000000000000004, null], [b, 32.8, null]]
    - {rows: [[a, 0.3, null], [b, 32.8000001, null]], expect: {updated: [b]}}
- name: instants
  steps:
    - columns: [id, "v:datetime"]
      rows: [[zone, "2026-03-01T12:00:00Z", null], [milli, "2026-03-01T12:00:00.123Z", null]]
    - rows: [[zone, "2026-03-01T13:00:00.000+01:00", null], [milli, "2026-03-01T12:00:00.124Z", null]]
      expect: {updated: [milli]}
- name: column-case-and-accents
  steps:
    - rows: [[a, "Z\u00fcrich", POINT(0 0)], [b, x, POINT(1 1)]]
    - {columns: [ID, V], rows: [[a, "Zu\u0308rich", POINT(0 0)], [b, y, POINT(1 1)]], expect: {updated: [b]}}
- name: supplier-switches-format
  policy: {hash: {attributes: [land_use_code]}, source: {rename: {land_use_c: land_use_code}}}
  steps:
    - &plot
      columns: [id, land_use_code]
      shape: polygon
      rows: [[a, x, "POLYGON((400000.00049 5500000.12345,400009.5 5500000,400009 5500009.98765,400000.00049 5500000.12345))"]]
    - {<<: *plot, format: gdb, expect: {}}
    - {<<: *plot, format: shp, expect: {}}
    - {<<: *plot, format: fgb, expect: {}}
    - {<<: *plot, format: geojson, expect: {}}
- name: another-crs
  steps:
    - rows: [[a, x, POINT(500000 0)]]
    - {crs: "EPSG:25833", rows: [[a, x, POINT(500000 0)]], refuse: [crs]}
    - {crs: "EPSG:4258", rows: [[a, x, POINT(9 0)]], policy: {crs: "EPSG:25832"}, expect: {}}
- name: null-part-of-a-key
  policy: {identity_column: [id, unit]}
  steps:
    - {columns: [id, unit, v], rows: [[1, null, x, null], [1, b, x, null]]}
    - expect: {}
- name: paired-duplicates
  policy: {duplicates: {mode: pair}}
  steps:
    - rows: [[a, x, POINT(0 0)], [a, y, POINT(1 1)], [null, x, POINT(2 2)]]
    - {rows: [[null, x, POINT(2 2)], [a, y, POINT(1 1)], [a, x, POINT(0 0)]], expect: {}}
    - rows: [[null, x, POINT(2 2)], [a, y, POINT(1 1)], [a, z, POINT(0 0)], [a, y, POINT(1 1)]]
      expect: {updated: [a], inserted: [a]}
- name: blanks-for-nulls
  policy: {hash: {columns: {"*": {trim: true, null_values: [""]}}}}
  steps:
    - rows: [[a, null, null], [b, x, null], [c, null, null]]
    - {rows: [[a, " ", null], [b, "x ", null], [c, "0", null]], expect: {updated: [c]}}
- name: spreadsheet-csv
  policy: {hash: {geometry: {method: none}, attributes: [name, area], columns: {area: {type: number}}}}
  steps:
    - text: "id,name,area\n007,Köln,12.5\n008,Bonn,3\n"
    - {text: "\ufeffID;Name;Area\r\n007;Köln;12,5\r\n;;\r\n008;Bonn;3,0\r\n\r\n", expect: {}}
    - {text: "Parcel export, week 12\n\nid,name,area\n007,Köln,12.5\n008,Bonn,3\n", expect: {}}
    - {text: "id;name;area\r\n007;Köln;12,5\r\n008;Bonn;3,5\r\n", encoding: cp1252, expect: {updated: ["008"]}}
- name: delete-ceiling
  policy: {apply: {mode: upsert, deletes: hard, require_delta_ratio_below: 0.35, require_delete_ratio_below: 0.05}}
  steps:
    - {rows: [], filler: 100}
    - {rows: [], filler: 80, refuse: [require_delete_ratio_below]}
- name: refusal-names-the-noisy-column
  policy: {hash: {attributes: [v, exported_on]}, apply: {mode: upsert, deletes: soft, require_delta_ratio_below: 0.35}}
  steps:
    - {columns: [id, v, exported_on], rows: [[a, x, 1, null], [b, x, 1, null]]}
    - {columns: [id, v, exported_on], rows: [[a, x, 2, null], [b, x, 2, null]], refuse: [exported_on, exclude]}
- name: narrowed-source
  steps:
    - {rows: [[a, x, POINT(0 0)]], filler: 9}
    - {policy: {source: {where: "id <> 'a'"}}, refuse: [where]}
    - {args: [-oo, ACCEPT=YES], expect: {deleted: [a]}}
- name: hashes-alone
  policy: {store: {keep: hashes}}
  steps:
    - rows: [[a, x, POINT(0 0)], [b, x, POINT(1 1)]]
    - {rows: [[a, x, POINT(0.01 0)]], expect: {updated: [a], deleted: [b]}}
- name: rehash-keeps-real-changes
  steps:
    - {columns: [id, v, w], rows: [[a, x, 1, POINT(0 0)], [b, x, 1, POINT(1 1)]]}
    - columns: [id, v, w]
      rows: [[a, x, 1, POINT(0 0)], [b, y, 1, POINT(1 1)]]
      policy: {hash: {attributes: [v, w]}}
      refuse: [policy_version]
    - {policy: {policy_version: "2"}, expect: {rehashed: [a], updated: [b]}}
    - expect: {}
- name: real-places
  policy:
    identity_column: [nameascii, adm0_a3]
    duplicates: {mode: pair}
    hash: {geometry: {grid_size: 1.0e-7}, attributes: [name, featurecla, pop_max]}
  steps:
    - file: places/old.geojson
    - {file: places/new.geojson, expect: places/delta.json}
- name: real-bike-routes-re-exported-in-another-crs
  policy:
    identity_column: [street, f_street, t_street]
    crs: "EPSG:4326"
    duplicates: {mode: pair}
    hash: {geometry: {grid_size: 1.0e-7}, attributes: [type, bikeroute]}
  steps:
    - {file: bike-routes/old.geojson, policy: {source: {crs: "EPSG:3435"}}}
    - {file: bike-routes/new.geojson, policy: {source: {crs: "EPSG:4326"}}, expect: {}}
