rule_files: [../../../deploy/monitoring/alerts.yaml]
tests:
  # One alert for the fleet, not one for each indexer, and none for a moment's silence.
  - input_series:
      - {series: 'tailrace_fleet_hosts{job="logs", instance="a", state="silent"}', values: 0 5 0 2 2 2}
      - {series: 'tailrace_fleet_hosts{job="logs", instance="b", state="silent"}', values: 0 5 0 2 2 2}
      - {series: 'tailrace_fleet_hosts{job="logs", instance="a", state="stopped"}', values: 9 9 9 9 9 9}
    interval: 1m
    alert_rule_test:
      - {eval_time: 2m, alertname: TailraceHostsSilent}
      - eval_time: 5m
        alertname: TailraceHostsSilent
        exp_alerts:
          - exp_labels: {job: logs, severity: critical}
            exp_annotations:
              summary: "Hosts that fell silent without a clean stop: 2"
              description: "`indexer fleet silent` names them. Start their agents, or retire them with `indexer fleet forget`."
