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

  - name: under a budget, the estimates fire although the traced counters stand still
    interval: 1m
    input_series:
      - {series: 'busytime_call_busy_seconds_count{report="api",scope="slower"}', values: 500x120}
      - {series: 'busytime_call_busy_seconds_sum{report="api",scope="slower"}', values: 1x120}
      - {series: 'busytime_scope_estimated_calls_total{report="api",scope="slower"}', values: 0+1000x120}
      - {series: 'busytime_scope_estimated_busy_seconds_total{report="api",scope="slower"}', values: 0+1x90 93+3x29}
    alert_rule_test:
      - eval_time: 102m
        alertname: BusytimeScopeSlower
        exp_alerts:
          - exp_labels: {severity: warning, report: api, scope: slower}
            exp_annotations:
              summary: slower in api takes over twice its usual GPU time
              description: Busy time leaves out queueing, so the work has grown or the GPU runs it slower.

  - name: the rank that waits least for its peers is slow, and an even job has none
    interval: 1m
    input_series:
      - {series: 'busytime_gpu_exposed_communication_seconds_total{instance="a",report="train.0",rank="0",gpu="0"}', values: 0+20x30}
      - {series: 'busytime_gpu_exposed_communication_seconds_total{instance="a",report="train.1",rank="1",gpu="1"}', values: 0+3x30}
      - {series: 'busytime_gpu_exposed_communication_seconds_total{instance="b",report="train.2",rank="2",gpu="0"}', values: 0+21x30}
      - {series: 'busytime_gpu_exposed_communication_seconds_total{instance="a",report="even.0",rank="0",gpu="2"}', values: 0+3x30}
      - {series: 'busytime_gpu_exposed_communication_seconds_total{instance="a",report="even.1",rank="1",gpu="3"}', values: 0+4x30}
      - {series: 'busytime_observed_seconds_total{instance="a",report="train.0",rank="0"}', values: 0+60x30}
      - {series: 'busytime_observed_seconds_total{instance="a",report="train.1",rank="1"}', values: 0+60x30}
      - {series: 'busytime_observed_seconds_total{instance="b",report="train.2",rank="2"}', values: 0+60x30}
      - {series: 'busytime_observed_seconds_total{instance="a",report="even.0",rank="0"}', values: 0+60x30}
      - {series: 'busytime_observed_seconds_total{instance="a",report="even.1",rank="1"}', values: 0+60x30}
    alert_rule_test:
      - eval_time: 15m
        alertname: BusytimeSlowRank
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, report: train.1, run: train, rank: "1", gpu: "1"}
            exp_annotations:
              summary: rank 1 of train keeps the other ranks waiting
              description: Give the ranks' JSON reports to busytime-report, which says why it is late.
