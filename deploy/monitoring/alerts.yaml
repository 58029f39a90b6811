# Prometheus alert rules. Scraping the indexers is enough for the first two groups.
# Every indexer reports the whole fleet, so give each indexer group a job of its own.
groups:
  - name: tailrace-fleet
    rules:
      - alert: TailraceHostsSilent
        expr: min by (job) (tailrace_fleet_hosts{state="silent"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Hosts that fell silent without a clean stop: {{ $value }}"
          description: "`indexer fleet silent` names them. Start their agents, or retire them with `indexer fleet forget`."
      - alert: TailraceHostsFailing
        expr: min by (job) (tailrace_fleet_hosts{state="failing"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Hosts that cannot ship everything, or have lost bytes or their state: {{ $value }}"
          description: "`indexer fleet failing` gives each one's problem."
      - alert: TailraceHostsLostRecords
        expr: max by (job) (delta(tailrace_fleet_lost_records[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "Journal entries were vacuumed unread, or syslog messages were dropped"
          description: "`indexer fleet failing` names the hosts, and `edge-agent status` there the source and the reason."
      - alert: TailraceHostsLagging
        expr: min by (job) (tailrace_fleet_hosts{state="lagging"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Hosts that ship more slowly than their files grow: {{ $value }}"
          description: "`indexer fleet lagging` names them. Check their rate limits, and their way to Kafka."
      - alert: TailraceHostsSkewed
        expr: min by (job) (tailrace_fleet_hosts{state="skewed"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Hosts whose clocks are wrong: {{ $value }}"
          description: "`indexer fleet skewed` names them. Nothing is lost, but the times in their lines are as wrong. Set them by NTP."
      - alert: TailraceHostsPaused
        expr: min by (job) (tailrace_fleet_hosts{state="paused"}) > 0
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "Hosts that are paused, and may have been forgotten: {{ $value }}"
          description: "`indexer fleet paused` names them. Run `edge-agent resume` there before their files rotate away."
      - alert: TailraceFleetViewBlind
        expr: max by (job) (tailrace_fleet_view_ok) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "No indexer sees the whole fleet, so a silent host may go unnoticed"
          description: "The fleet page says why."
      - alert: TailraceIndexingBehind
        expr: max by (job) (tailrace_fleet_lagging_partitions) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Partitions that are behind: {{ $value }}"
          description: "Nothing is lost until Kafka's retention passes them. The fleet page shows their owners and hot spots."
      # The counts are those of the last 4 to 5 minutes, so one stray line among others does not last long enough to fire it.
      - alert: TailracePipelineFailing
        expr: max by (job, pipeline) (tailrace_fleet_pipeline_failing_sources) > 0
        for: 6m
        labels: {severity: warning}
        annotations:
          summary: "Sources on which the pipeline {{ $labels.pipeline }} fails: {{ $value }}"
          description: "The fleet page and `indexer fleet` name them, and show failing lines. The events are stored whole. Mend the pipeline, and replay."
      - alert: TailraceEngineFailing
        expr: max by (job, state) (tailrace_fleet_engine{state!="ok", state!="unknown"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The engine, or a current index in it, is {{ $labels.state }}"
          description: "`indexer fleet` gives the cause and the remedy. Logs wait in Kafka."
      - alert: TailraceIndexerSilent
        expr: min by (job) (tailrace_fleet_indexers{state="silent"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Indexers that fell silent without a clean stop: {{ $value }}"
          description: "`indexer fleet` names them for ten minutes. The others have taken their partitions."

  - name: tailrace-indexer
    rules:
      - alert: TailraceNoIndexer
        expr: absent(tailrace_indexer_file_bytes_total)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No indexer answers Prometheus"
          description: "Logs wait in Kafka, and nothing watches the fleet. Start an indexer, or mend the scrape."
      - alert: TailraceNotReady
        expr: tailrace_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot use Kafka, its output or a mount"
          description: "Its /readyz gives the cause. It retries by itself."
      # Most losses are found as an indexer starts, before its first scrape, where increase() cannot see them.
      # So each of these also fires on any count in a process's first 15 minutes.
      - alert: TailraceChunksMissed
        expr: |
          increase(tailrace_indexer_missed_chunks_total[15m]) > 0 or
          (tailrace_indexer_missed_chunks_total > 0 and on (job, instance) time() - process_start_time_seconds < 900)
        labels: {severity: critical}
        annotations:
          summary: "Kafka's retention removed chunks before they were indexed"
          description: "Raise the topic's retention. `edge-agent rewind` ships again the files that still exist."
      - alert: TailraceKafkaLostRecords
        expr: |
          increase(tailrace_indexer_log_cuts_total[15m]) > 0 or
          (tailrace_indexer_log_cuts_total > 0 and on (job, instance) time() - process_start_time_seconds < 900)
        labels: {severity: critical}
        annotations:
          summary: "Kafka lost the end of a partition, or a topic was deleted"
          description: "Keep unclean leader election off. The log of {{ $labels.instance }} names the files that lack bytes, and `edge-agent rewind` ships them again."
      - alert: TailraceGaps
        expr: |
          increase(tailrace_indexer_gap_bytes_total[15m]) > 0 or
          (tailrace_indexer_gap_bytes_total > 0 and on (job, instance) time() - process_start_time_seconds < 900)
        labels: {severity: warning}
        annotations:
          summary: "Parts of files never reached {{ $labels.instance }}"
          description: "`indexer fleet` shows what each host has lost, and `indexer verify` compares Kafka with the indices."
      - alert: TailraceDeadLetters
        expr: |
          increase(tailrace_indexer_dead_letters_total[15m]) > 0 or
          (tailrace_indexer_dead_letters_total > 0 and on (job, instance) time() - process_start_time_seconds < 900)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has set records or documents aside"
          description: "`indexer dead-letters list` gives the reasons."
      - alert: TailraceIndexLost
        expr: |
          increase(tailrace_indexer_engine_indices_lost_total[15m]) > 0 or
          (tailrace_indexer_engine_indices_lost_total > 0 and on (job, instance) time() - process_start_time_seconds < 900)
        labels: {severity: critical}
        annotations:
          summary: "A live index was deleted, or replaced by an older copy"
          description: "The log of {{ $labels.instance }} gives the `indexer replay --in-place` command that refills it, for as long as Kafka holds its lines."
      - alert: TailraceStateIndexLost
        expr: |
          increase(tailrace_indexer_lost_progress_total[15m]) > 0 or
          (tailrace_indexer_lost_progress_total > 0 and on (job, instance) time() - process_start_time_seconds < 900)
          or
          increase(tailrace_indexer_engine_state_index_lost_total[15m]) > 0 or
          (tailrace_indexer_engine_state_index_lost_total > 0 and on (job, instance) time() - process_start_time_seconds < 900)
        labels: {severity: warning}
        annotations:
          summary: "The state index was deleted, or restored from an older copy"
          description: "Keep clean-up jobs away from it. The log of {{ $labels.instance }} gives the replay that mends what is split or missing."
      - alert: TailraceEventsSplit
        expr: |
          increase(tailrace_indexer_split_events_total[15m]) > 0 or
          (tailrace_indexer_split_events_total > 0 and on (job, instance) time() - process_start_time_seconds < 900)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} met files inside an event, which may be split or repeated"
          description: "Its log names them. `indexer replay --prefix v2-` and `indexer promote --prefix v2-` mend what Kafka still holds."
      - alert: TailraceLineUnterminated
        expr: |
          increase(tailrace_indexer_unterminated_lines_total[15m]) > 0 or
          (tailrace_indexer_unterminated_lines_total > 0 and on (job, instance) time() - process_start_time_seconds < 900)
        labels: {severity: warning}
        annotations:
          summary: "A file has long ended in a line with no newline, which is apart from its event"
          description: "The log of {{ $labels.instance }} names it. If its writer has died, end the line with `echo >> FILE`."
      - alert: TailraceEventsDiverted
        expr: |
          increase(tailrace_indexer_diverted_events_total{reason!="missing_value"}[15m]) > 0 or
          (tailrace_indexer_diverted_events_total{reason!="missing_value"} > 0 and on (job, instance) time() - process_start_time_seconds < 900)
        labels: {severity: warning}
        annotations:
          summary: "Events are not in the index that they name ({{ $labels.reason }})"
          description: "Nothing is lost. The log of {{ $labels.instance }} names the file and the remedy."
      - alert: TailraceIndexerWasFrozen
        expr: |
          increase(tailrace_indexer_engine_freezes_total[15m]) > 0 or
          (tailrace_indexer_engine_freezes_total > 0 unless tailrace_indexer_engine_freezes_total offset 15m)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} stood still for over half an hour, and may have written a stale document"
          description: "`indexer verify` finds any."
      - alert: TailraceParsingFails
        expr: sum by (job) (rate(tailrace_indexer_failed_events_total[15m])) > 0.05 * sum by (job) (rate(tailrace_indexer_documents_total[15m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A step fails on over 5% of the events"
          description: "They are stored whole, with event.kind: pipeline_error and the cause in error.message. Mend the pipeline, and replay."
      - alert: TailraceArchiveFailing
        expr: tailrace_indexer_archive_failing == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot write the archive"
          description: "Its log gives the cause and the remedy. Nothing is lost until Kafka's retention passes the archive."
      - alert: TailraceArchiveBehind
        expr: tailrace_indexer_archive_lag_seconds > 7200
        labels: {severity: warning}
        annotations:
          summary: "Records have waited over two hours to be archived"
          description: "Check the storage's speed from {{ $labels.instance }}, or add indexers."
      - alert: TailraceArchiveLostChunks
        expr: |
          increase(tailrace_indexer_archive_lost_chunks_total[15m]) > 0 or
          (tailrace_indexer_archive_lost_chunks_total > 0 and on (job, instance) time() - process_start_time_seconds < 900)
        labels: {severity: critical}
        annotations:
          summary: "Kafka deleted records before they were archived"
          description: "`indexer verify --archive` names the gaps. Raise the topic's retention."
      - alert: TailraceForwardStuck
        expr: tailrace_indexer_forward_lag_seconds > 60
        for: 4m
        labels: {severity: critical}
        annotations:
          summary: "A forward topic takes no documents, so indexing waits"
          description: "The log of {{ $labels.instance }} names the topic and the remedy. The backlog waits in Kafka."
      - alert: TailraceForwardTruncated
        expr: |
          increase(tailrace_indexer_forward_truncated_total[15m]) > 0 or
          (tailrace_indexer_forward_truncated_total > 0 and on (job, instance) time() - process_start_time_seconds < 900)
        labels: {severity: warning}
        annotations:
          summary: "Documents were too large for the forward topic {{ $labels.topic }}, which got only their beginning"
          description: "The index has them whole. Raise the topic's max.message.bytes."
      - alert: TailraceExpiryFailing
        expr: tailrace_indexer_expiry_failing == 1
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot delete what is past its retention"
          description: "`indexer expire` shows the cause."

  # A scraped agent's own view.
  - name: tailrace-agent
    rules:
      - alert: TailraceAgentLostBytes
        expr: increase(tailrace_agent_lost_bytes_total[15m]) > 0 or increase(tailrace_agent_missing_generations_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "Bytes left the disk of {{ $labels.instance }} unsent"
          description: "`edge-agent status` names the files. Keep rotated files for longer, or raise limits.spool."
      - alert: TailraceAgentLostRecords
        expr: increase(tailrace_agent_lost_records_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} lost journal entries or syslog messages"
          description: "`edge-agent status` names the source and the reason."
      - alert: TailracePodMetadataMissing
        expr: increase(tailrace_agent_unknown_pods_total[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} shipped pods' logs without their labels"
          description: "`edge-agent status` says what is wrong with the API server."
