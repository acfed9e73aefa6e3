# Reading less than everything. test_cases.py runs these and describes the form.
- name: high-water-mark
  policy: {incremental: {mode: stateful, column: at}, hash: {exclude: [at]}}
  steps:
    - columns: &columns [id, v, "at:datetime"]
      rows: [[old, x, "2026-01-01T00:00:00Z", null], [tie, x, "2026-01-05T00:00:00Z", null],
             [touched, x, "2026-01-02T00:00:00Z", null], [gone, x, "2026-01-02T00:00:00Z", null]]
    # `old` changed without its timestamp, so only FORCE finds it.
    - columns: *columns
      rows: [[old, y, "2026-01-01T00:00:00Z", null], [tie, y, "2026-01-05T00:00:00Z", null],
             [touched, x, "2026-01-06T00:00:00Z", null], [late, x, "2026-01-03T00:00:00Z", null]]
      expect: {updated: [tie], inserted: [late], deleted: [gone]}
    - {args: [-oo, FORCE=YES], expect: {updated: [old], unchanged: [tie, touched, late]}}
- name: latest-row-wins
  policy: {duplicates: {mode: deduplicate, order_by: [n DESC]}, hash: {exclude: [n]}}
  steps:
    - {columns: [id, v, n], rows: [[a, x, 10, null], [a, y, 9, null]], expect: {inserted: [a]}}
    - {columns: [id, v, n], rows: [[a, z, 2, null], [a, x, 10, null]], expect: {}}
    - {columns: [id, v, n], rows: [[a, x, 10, null], [a, z, 11, null]], expect: {updated: [a]}}
- name: late-old-row-loses
  policy: {source: {complete: false}, duplicates: {mode: deduplicate, order_by: [n DESC]}, hash: {exclude: [n]}}
  steps:
    - {columns: [id, v, n], rows: [[a, x, 1, null]]}
    - {columns: [id, v, n], rows: [[a, x, 5, null]], expect: {}}
    - {columns: [id, v, n], rows: [[a, y, 3, null]], expect: {}}
- name: redelivered-events-and-a-new-field
  policy:
    identity_column: [id, geometry, at]
    source: {complete: false}
    hash: {geometry: {grid_size: 1.0e-6}, attributes: []}
  steps:
    - {crs: "EPSG:4326", columns: [id, at], rows: [[e, t1, POINT(9 50)], [f, t1, POINT(9 50)]]}
    - crs: "EPSG:4326"
      columns: [id, at, confidence]
      rows: [[e, t1, 0.9, POINT(9.00000001 50)], [e, t2, 0.8, POINT(9 50)], [e, t1, 0.7, POINT(9.1 50)]]
      expect: {inserted: [e|t1, e|t2]}
- name: keys-alone
  policy: {hash: {geometry: {method: none}, attributes: []}}
  steps:
    - text: "id,size\na,1\nb,1\n"
    - {text: "id,size\na,2\nc,1\n", expect: {inserted: [c], deleted: [b]}}
