# A table whose rows get a new updated_at when they are edited.
# In the second delivery H-2 is edited, H-3 is gone and H-5 is new. H-4 was only saved again.
policy_version: "1"
layer: hydrants
identity_column: hydrant_id
source:
  crs: EPSG:25832
hash:
  geometry: {method: wkb_precision, grid_size: 1 mm}
  attributes: [status]
  exclude: [updated_at]
  null_token: "\x00NULL"
incremental:
  mode: stateful
  column: updated_at
  initial_value: 2020-01-01
