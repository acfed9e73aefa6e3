# One delivery in several files.
# In the second, T-2 is filed under the other district, which is no change, and T-4 is corrected.
policy_version: "1"
layer: trees
identity_column: tree_id
source:
  path: trees_*.csv
  crs: EPSG:25832
hash:
  geometry: {method: wkb_precision, grid_size: 1 mm}
  attributes: [species]
  null_token: "\x00NULL"
