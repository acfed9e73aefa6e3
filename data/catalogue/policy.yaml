# A list of database views. Only the strongest signal of change, the definition, is hashed.
# In the second delivery all were analysed again, v_owners is redefined, v_old is gone and v_vacant is new.
policy_version: "1"
layer: views
identity_column: table_name
hash:
  geometry: {method: none}
  attributes: [view_definition]
  exclude: [last_analyzed, row_count]
  null_token: "\x00NULL"
