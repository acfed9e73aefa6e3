# The delivery is the dataset named "parcels" beside this file.
policy_version: "1.0.0"
layer: parcels
identity_column: stable_id
hash:
  geometry:
    method: wkb_precision
    grid_size: 1 mm
  attributes: [land_use_code, ownership_status, area_m2]
  exclude: [last_exported_at]
  null_token: "\x00NULL"
apply:
  require_delta_ratio_below: 0.5
  require_delete_ratio_below: 0.2
