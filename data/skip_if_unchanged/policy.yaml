# A file that is fetched every night and seldom changes.
# The second delivery has the same bytes, so it is not parsed.
policy_version: "1"
layer: districts
identity_column: district_id
hash:
  geometry: {method: none}
  attributes: [name]
  null_token: "\x00NULL"
incremental:
  skip_if_unchanged: true
