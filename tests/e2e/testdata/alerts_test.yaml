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

  # One broken source among 50 fires the alert and names the pipeline, though it is too small a share for the group's alert.
  # It ends when the rule is mended, and a stray line in another pipeline never fires it.
  - input_series:
      - {series: 'tailrace_fleet_pipeline_failing_sources{job="logs", instance="a", pipeline="shop"}', values: 1x8 0x3}
      - {series: 'tailrace_fleet_pipeline_failing_sources{job="logs", instance="b", pipeline="shop"}', values: 1x8 0x3}
      - {series: 'tailrace_fleet_pipeline_failing_sources{job="logs", instance="a", pipeline="web"}', values: 0 0 1x5 0x3}
    interval: 1m
    alert_rule_test:
      - eval_time: 7m
        alertname: TailracePipelineFailing
        exp_alerts:
          - exp_labels: {job: logs, pipeline: shop, severity: warning}
            exp_annotations:
              summary: "Sources on which the pipeline shop fails: 1"
              description: "The fleet page and `indexer fleet` name them, and show failing lines. The events are stored whole. Mend the pipeline, and replay."
      - {eval_time: 9m, alertname: TailracePipelineFailing}

  - input_series:
      - {series: 'tailrace_fleet_engine{job="logs", instance="a", state="ok"}', values: 1 0x6}
      - {series: 'tailrace_fleet_engine{job="logs", instance="a", state="closed"}', values: 0 1x6}
      - {series: 'tailrace_fleet_engine{job="other", instance="b", state="ok"}', values: 1x7}
      - {series: 'tailrace_fleet_indexers{job="logs", instance="a", state="silent"}', values: 0 1x6}
      - {series: 'tailrace_fleet_indexers{job="other", instance="b", state="stopped"}', values: 1x7}
    interval: 1m
    alert_rule_test:
      - eval_time: 7m
        alertname: TailraceEngineFailing
        exp_alerts:
          - exp_labels: {job: logs, state: closed, severity: critical}
            exp_annotations:
              summary: "The engine, or a current index in it, is closed"
              description: "`indexer fleet` gives the cause and the remedy. Logs wait in Kafka."
      - eval_time: 7m
        alertname: TailraceIndexerSilent
        exp_alerts:
          - exp_labels: {job: logs, severity: warning}
            exp_annotations:
              summary: "Indexers that fell silent without a clean stop: 1"
              description: "`indexer fleet` names them for ten minutes. The others have taken their partitions."
