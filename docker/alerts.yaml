# Alerting rules for Prometheus. docs/operations.md describes the metrics.
groups:
  - name: tarn
    rules:
      - alert: TarnDatabaseDown
        expr: tarn_database_up == 0
        for: 1m
        annotations: {summary: "{{ $labels.instance }} cannot reach Postgres"}
      - alert: TarnRequestsFail
        expr: >
          sum(rate(tarn_http_requests_total{door!="other",code=~"5.."}[5m]))
          / sum(rate(tarn_http_requests_total{door!="other"}[5m])) > 0.01
        for: 5m
        annotations: {summary: Over 1% of requests fail or are shed}
      - alert: TarnIsSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(tarn_http_request_duration_seconds_bucket{door="iceberg"}[5m]))) > 2
        for: 10m
        annotations: {summary: The slowest 1% of engines' requests take over 2 seconds}
      - alert: TarnLacksConnections
        expr: rate(tarn_database_wait_seconds_total[5m]) > 1
        for: 10m
        annotations: {summary: "Queries of {{ $labels.instance }} queue for a connection"}
      - alert: TarnWebhookIsBehind
        expr: max by (webhook) (tarn_webhook_lag_seconds) > 900
        annotations: {summary: "The webhook {{ $labels.webhook }} is over 15 minutes behind: see tarn webhook list"}
      - alert: TarnExportFails
        expr: max(tarn_export_follows_failing) > 0
        for: 15m
        annotations: {summary: "A followed branch is not being exported: see tarn export list"}
      - alert: TarnCollectionFails
        expr: max(tarn_gc_failing) == 1
        annotations: {summary: "The last collection did not finish, or found a damaged table: see tarn gc --history"}
      - alert: TarnCollectionWaits
        expr: max(tarn_gc_waiting) == 1
        annotations: {summary: "Garbage stays until an admin confirms, as with tarn gc --yes: see tarn gc --history"}
      - alert: TarnCollectionIsOverdue
        expr: time() - max(tarn_gc_last_success_timestamp_seconds) > 8 * 86400
        annotations: {summary: No collection has finished for over a week}
