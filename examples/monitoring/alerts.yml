# Alert rules for Prometheus. docs/service.md explains them.
groups:
  - name: busytime
    rules:
      - alert: BusytimeStale
        expr: time() - busytime_last_update_timestamp_seconds > 120 and busytime_running == 1
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.report }} on {{ $labels.instance }} has stopped updating its figures"
          description: The process was killed, is stopped, or can't write its file.

      # The mean of the last 5 minutes, against that of the hour that ended 15 minutes ago.
      - alert: BusytimeScopeSlower
        expr: |
          rate(busytime_call_busy_seconds_sum[5m]) / rate(busytime_call_busy_seconds_count[5m])
            > 2 * rate(busytime_call_busy_seconds_sum[1h] offset 15m)
                / rate(busytime_call_busy_seconds_count[1h] offset 15m)
          and increase(busytime_call_busy_seconds_count[5m]) >= 100
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.scope }} in {{ $labels.report }} takes over twice its usual GPU time"
          description: Busy time leaves out queueing, so the work has grown or the GPU runs it slower.
