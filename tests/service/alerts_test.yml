# For `promtool test rules`.
rule_files: [../../examples/monitoring/alerts.yml]
evaluation_interval: 1m

tests:
  - name: a killed process is stale, and a running or finished one is not
    interval: 1m
    input_series:
      - {series: 'busytime_last_update_timestamp_seconds{instance="a",report="killed"}', values: 0+60x10 600x20}
      - {series: 'busytime_running{instance="a",report="killed"}', values: 1x30}
      - {series: 'busytime_last_update_timestamp_seconds{instance="a",report="finished"}', values: 0+60x10 600x20}
      - {series: 'busytime_running{instance="a",report="finished"}', values: 1x9 0x20}
      - {series: 'busytime_last_update_timestamp_seconds{instance="a",report="running"}', values: 0+60x30}
      - {series: 'busytime_running{instance="a",report="running"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 12m, alertname: BusytimeStale, exp_alerts: []}
      - eval_time: 15m
        alertname: BusytimeStale
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, report: killed}
            exp_annotations:
              summary: killed on a has stopped updating its figures
              description: The process was killed, is stopped, or can't write its file.

  - name: calls that take three times as long fire, but more calls, rare calls and none do not
    interval: 1m
    input_series:
      - {series: 'busytime_call_busy_seconds_count{report="api",scope="slower"}', values: 0+1000x120}
      - {series: 'busytime_call_busy_seconds_sum{report="api",scope="slower"}', values: 0+1x90 93+3x29}
      - {series: 'busytime_call_busy_seconds_count{report="api",scope="busier"}', values: 0+1000x90 93000+3000x29}
      - {series: 'busytime_call_busy_seconds_sum{report="api",scope="busier"}', values: 0+1x90 93+3x29}
      - {series: 'busytime_call_busy_seconds_count{report="api",scope="rare"}', values: 0+1x120}
      - {series: 'busytime_call_busy_seconds_sum{report="api",scope="rare"}', values: 0+1x90 93+3x29}
      - {series: 'busytime_call_busy_seconds_count{report="api",scope="idle"}', values: 0+1000x90 90000x29}
      - {series: 'busytime_call_busy_seconds_sum{report="api",scope="idle"}', values: 0+1x90 90x29}
    alert_rule_test:
      - {eval_time: 90m, alertname: BusytimeScopeSlower, exp_alerts: []}
      - eval_time: 102m
        alertname: BusytimeScopeSlower
        exp_alerts:
          - exp_labels: {severity: warning, report: api, scope: slower}
            exp_annotations:
              summary: slower in api takes over twice its usual GPU time
              description: Busy time leaves out queueing, so the work has grown or the GPU runs it slower.
