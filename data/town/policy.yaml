policy_version: "1"
layer: buildings
identity_column: building_id
hash:
  geometry: {method: wkb_precision, grid_size: 1 mm}
  attributes: [use, floors]
  exclude: [exported_at]
  null_token: "~"
apply: {mode: upsert, deletes: soft}
