# Events that may be sent more than once. Who, where and when make the key, and nothing else is hashed.
# The second batch repeats an event, now with the new field speed_kmh, and has one new event.
policy_version: "1"
layer: positions
identity_column: [vehicle, geometry, occurred_at]
source:
  crs: EPSG:4326
  complete: false
hash:
  geometry: {method: wkb_precision, grid_size: 1e-6 deg}
  attributes: []
  exclude: [speed_kmh]
  null_token: "\x00NULL"
