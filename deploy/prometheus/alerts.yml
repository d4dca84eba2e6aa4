# For one installation. docs/how-to/runbook.md has an entry for each alert, and alerts.test.yml a test.
groups:
  - name: ladderline-pipeline
    rules:
      # A stopped rater reports nothing, so this looks for what is absent.
      - alert: LadderlineNoRater
        expr: absent(ladderline_ready{role="rater"} == 1)
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "No rater is ready, so no match is being rated."
          runbook: docs/how-to/runbook.md#ladderlinenorater

      - alert: LadderlineRatingBehind
        expr: max(ladderline_backlog_age_seconds) > 60
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Matches have waited over a minute to be rated."
          runbook: docs/how-to/runbook.md#ladderlineratingbehind

      - alert: LadderlineKafkaAway
        expr: max(ladderline_kafka_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Kafka does not answer."
          runbook: docs/how-to/runbook.md#ladderlinekafkaaway

      - alert: LadderlineRedisAway
        expr: max(ladderline_redis_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No worker can write to Redis."
          runbook: docs/how-to/runbook.md#ladderlineredisaway

      - alert: LadderlineOutboxStuck
        expr: |
          min_over_time(ladderline_outbox_messages[2m]) > 0
          and increase(ladderline_matches_rated_total[2m]) == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "A rater cannot publish the changes that it has committed."
          runbook: docs/how-to/runbook.md#ladderlineoutboxstuck

      - alert: LadderlineNoMatchmaker
        expr: max(ladderline_queues) > 0 and on () absent(ladderline_ready{role="matchmaker"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No matchmaker is ready, so no ticket is being placed."
          runbook: docs/how-to/runbook.md#ladderlinenomatchmaker

      - alert: LadderlineRoleMissing
        expr: |
          absent(ladderline_process_info{role="solver"})
          or absent(ladderline_process_info{role="simulator"})
          or absent(ladderline_process_info{role="api"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "No {{ $labels.role }} is running."
          runbook: docs/how-to/runbook.md#ladderlinerolemissing

      - alert: LadderlineWorkerNotReady
        expr: ladderline_ready == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A {{ $labels.role }} is running but not ready."
          runbook: docs/how-to/runbook.md#ladderlineworkernotready

      - alert: LadderlineWorkerRestarting
        expr: |
          changes(process_start_time_seconds[30m]) > 3
          and on (job, instance) last_over_time(ladderline_process_info[30m])
        labels: {severity: warning}
        annotations:
          summary: "A worker keeps restarting."
          runbook: docs/how-to/runbook.md#ladderlineworkerrestarting

      - alert: LadderlineErrors
        expr: sum(increase(ladderline_log_messages_total{level="error"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A worker has logged an error."
          runbook: docs/how-to/runbook.md#ladderlineerrors

      - alert: LadderlineManyRejects
        expr: |
          sum(increase(ladderline_records_rejected_total{reason!="uncounted"}[15m]))
          > 5 + 0.01 * sum(increase(ladderline_matches_rated_total[15m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of records are being rejected."
          runbook: docs/how-to/runbook.md#ladderlinemanyrejects

      - alert: LadderlineBadSignatures
        expr: sum(increase(ladderline_records_rejected_total{reason="signature"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A command or a solve was rejected for its signature."
          runbook: docs/how-to/runbook.md#ladderlinebadsignatures

      - alert: LadderlineTopicAtRisk
        expr: max by (risk) (ladderline_topic_risks) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "A topic's settings put a guarantee at risk ({{ $labels.risk }})."
          runbook: docs/how-to/runbook.md#ladderlinetopicatrisk

      - alert: LadderlineTransactionOpen
        expr: |
          max by (partition) (ladderline_backlog_held_records) > 0
          and max by (partition) (ladderline_backlog_age_seconds) > 60
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "An open transaction holds up partition {{ $labels.partition }}."
          runbook: docs/how-to/runbook.md#ladderlinetransactionopen

      - alert: LadderlineLabelsDropped
        expr: sum(increase(ladderline_labels_dropped_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Matches are losing their map, race or format, for lack of room."
          runbook: docs/how-to/runbook.md#ladderlinelabelsdropped

      - alert: LadderlineRaterRecovering
        expr: sum by (cause) (increase(ladderline_recoveries_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Raters keep starting again from Redis (cause: {{ $labels.cause }})."
          runbook: docs/how-to/runbook.md#ladderlineraterrecovering

      - alert: LadderlineRedisNearlyFull
        expr: max(ladderline_redis_memory_used_ratio) > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Redis has used over 80% of its memory."
          runbook: docs/how-to/runbook.md#ladderlineredisnearlyfull

      - alert: LadderlineLadderNearlyFull
        expr: max by (ladder) (ladderline_ladder_capacity_used_ratio) > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Ladder {{ $labels.ladder }} has used over 80% of its room for matches."
          runbook: docs/how-to/runbook.md#ladderlineladdernearlyfull

      - alert: LadderlineSealingBehind
        expr: max(ladderline_archive_behind_seconds) > 3600
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A seal, a snapshot or a trim of the log has been due for over an hour."
          runbook: docs/how-to/runbook.md#ladderlinesealingbehind

      - alert: LadderlineSolveOverdue
        expr: |
          max by (ladder) (ladderline_ladder_unsolved) == 1
          and time() - max by (ladder) (ladderline_ladder_solve_timestamp_seconds) > 900
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Ladder {{ $labels.ladder }} has waited over 15 minutes for a solve."
          runbook: docs/how-to/runbook.md#ladderlinesolveoverdue

  - name: ladderline-queues
    rules:
      - alert: LadderlineQueueSlow
        expr: min by (queue) (ladderline_queue_on_time_ratio) < 0.85
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Queue {{ $labels.queue }} is missing its target wait."
          runbook: docs/how-to/runbook.md#ladderlinequeueslow

      - alert: LadderlineQueueLong
        expr: max by (queue) (ladderline_queue_waiting_tickets) > 40000
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Queue {{ $labels.queue }} is near its limit of 50,000 tickets."
          runbook: docs/how-to/runbook.md#ladderlinequeuelong

      - alert: LadderlineLobbiesUneven
        expr: |
          abs(max by (queue) (ladderline_queue_favourite_won_ratio - ladderline_queue_favourite_promised_ratio)) > 0.08
          and max by (queue) (ladderline_queue_results) >= 1000
          or max by (queue) (ladderline_queue_favourite_chance_ratio) > 0.65
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Lobbies of queue {{ $labels.queue }} are lopsided, or not as even as promised."
          runbook: docs/how-to/runbook.md#ladderlinelobbiesuneven

  - name: ladderline-ratings
    rules:
      - alert: LadderlinePredictionsPoor
        expr: |
          max by (ladder) (ladderline_ladder_log_loss) > 0.71
          and max by (ladder) (ladderline_ladder_recent_matches) >= 1000
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Ladder {{ $labels.ladder }} predicts worse than a coin."
          runbook: docs/how-to/runbook.md#ladderlinepredictionspoor

      - alert: LadderlineMiscalibrated
        expr: |
          max by (ladder) (ladderline_ladder_calibration_error_ratio) > 0.06
          and max by (ladder) (ladderline_ladder_recent_matches) >= 1000
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Favourites on ladder {{ $labels.ladder }} do not win as often as predicted."
          runbook: docs/how-to/runbook.md#ladderlinemiscalibrated

      - alert: LadderlineAnchorsDrifting
        expr: abs(max by (ladder) (ladderline_ladder_anchor_drift_points)) > 200
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "The anchors of ladder {{ $labels.ladder }} are over 200 points from the reference."
          runbook: docs/how-to/runbook.md#ladderlineanchorsdrifting

      - alert: LadderlineFloorsCrowded
        expr: |
          max by (ladder) (ladderline_ladder_on_floor_ratio) > 0.5
          and max by (ladder) (ladderline_ladder_recent_matches) >= 1000
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Most active players on ladder {{ $labels.ladder }} rest on a floor."
          runbook: docs/how-to/runbook.md#ladderlinefloorscrowded

      - alert: LadderlineManyRematches
        expr: |
          max by (ladder) (ladderline_ladder_down_weighted_ratio) > 0.5
          and max by (ladder) (ladderline_ladder_recent_matches) >= 1000
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Most matches on ladder {{ $labels.ladder }} are down-weighted rematches."
          runbook: docs/how-to/runbook.md#ladderlinemanyrematches

      - alert: LadderlineIslands
        expr: max by (ladder) (ladderline_ladder_islands) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Ladder {{ $labels.ladder }} has groups that hardly meet the rest."
          runbook: docs/how-to/runbook.md#ladderlineislands
