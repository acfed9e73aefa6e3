# A file a day, with the rows of that day. Each file is taken once, oldest first.
# The second delivery brings two days: W-1 ends up finished, and W-3 is new.
policy_version: "1"
layer: roadworks
identity_column: works_id
source:
  path: daily_{date}.csv
  date_format: "%Y%m%d"
  complete: false
hash:
  geometry: {method: none}
  attributes: [street, status]
  null_token: "\x00NULL"
