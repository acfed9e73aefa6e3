# A log with several versions of a row, of which the newest counts.
# The second delivery repeats an old version of A-1, which is dropped, and has a new one of A-2.
policy_version: "1"
layer: addresses
identity_column: address_id
source:
  complete: false
hash:
  geometry: {method: none}
  attributes: [street, number]
  exclude: [updated_at]
  null_token: "\x00NULL"
duplicates:
  mode: deduplicate
  order_by: [updated_at DESC]
