name: sales
profile: tarn

flags:
  send_anonymous_usage_stats: false
  version_check: false
  require_certificate_validation: true

models:
  sales:
    # One commit that keeps the table's history, in place of a swap by two renames.
    +on_table_exists: replace
