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

      # Under a budget, only the estimates go on between the traced turns.
      - record: busytime:calls:total
        expr: busytime_scope_estimated_calls_total or busytime_call_busy_seconds_count
      - record: busytime:busy_seconds:total
        expr: busytime_scope_estimated_busy_seconds_total or busytime_call_busy_seconds_sum

      # The mean of the last 5 minutes, against that of the hour that ended 15 minutes ago.
      - alert: BusytimeScopeSlower
        expr: |
          rate(busytime:busy_seconds:total[5m]) / rate(busytime:calls:total[5m])
            > 2 * rate(busytime:busy_seconds:total[1h] offset 15m)
                / rate(busytime:calls:total[1h] offset 15m)
          and increase(busytime:calls:total[5m]) >= 100
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.scope }} in {{ $labels.report }} takes over twice its usual GPU time"
          description: Busy time leaves out queueing, so the work has grown or the GPU runs it slower.

      # The others wait in their collectives for the slow rank, so it has the least exposed
      # communication. A run is the files whose names differ only in the numbers at their end.
      - record: busytime:exposed_communication:ratio
        expr: |
          label_replace(
            rate(busytime_gpu_exposed_communication_seconds_total{rank!=""}[5m])
              / on (instance, report) group_left rate(busytime_observed_seconds_total[5m]),
            "run", "$1", "report", "(.*?)[-._0-9]*")

      - alert: BusytimeSlowRank
        expr: |
          -busytime:exposed_communication:ratio
            + on (run) group_left quantile by (run) (0.5, busytime:exposed_communication:ratio) > 0.1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "rank {{ $labels.rank }} of {{ $labels.run }} keeps the other ranks waiting"
          description: Give the ranks' JSON reports to busytime-report, which says why it is late.
