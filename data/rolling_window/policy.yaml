# Reports that come in late and are corrected for some days. The window ends now, so put the date in
# place of TODAY. In the second delivery R-3 is corrected, and R-4 is late: it is older than R-2.
policy_version: "1"
layer: reports
identity_column: report_id
source:
  complete: false
hash:
  geometry: {method: none}
  attributes: [subject]
  exclude: [occurred_at]
  null_token: "\x00NULL"
incremental:
  mode: rolling_window
  column: occurred_at
  lookback_days: 7
