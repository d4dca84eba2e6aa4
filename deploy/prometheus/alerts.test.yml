# promtool test rules alerts.test.yml
# Each alert is quiet at its first time, and fires at its second.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'ladderline_ready{role="rater",instance="a"}', values: 1x4 stale}
      - {series: 'ladderline_ready{role="rater",instance="b"}', values: 1x9 stale}
      - {series: 'ladderline_ready{role="solver",instance="c"}', values: 1x20}
    alert_rule_test:
      - {alertname: LadderlineNoRater, eval_time: 9m}
      - alertname: LadderlineNoRater
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No rater is ready, so no match is being rated."
              runbook: docs/how-to/runbook.md#ladderlinenorater

  - interval: 1m
    input_series:
      - {series: 'ladderline_backlog_age_seconds{partition="0"}', values: 59x9 61+60x20}
      - {series: 'ladderline_backlog_age_seconds{partition="1"}', values: 0x30}
    alert_rule_test:
      - {alertname: LadderlineRatingBehind, eval_time: 14m}
      - alertname: LadderlineRatingBehind
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "Matches have waited over a minute to be rated."
              runbook: docs/how-to/runbook.md#ladderlineratingbehind

  - interval: 1m
    input_series:
      - {series: 'ladderline_kafka_up', values: 1x9 0x90}
    alert_rule_test:
      - {alertname: LadderlineKafkaAway, eval_time: 10m}
      - alertname: LadderlineKafkaAway
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "Kafka does not answer."
              runbook: docs/how-to/runbook.md#ladderlinekafkaaway

  - interval: 1m
    input_series:
      - {series: 'ladderline_redis_up{instance="a"}', values: 0x20}
      - {series: 'ladderline_redis_up{instance="b"}', values: 1x9 0x90}
    alert_rule_test:
      - {alertname: LadderlineRedisAway, eval_time: 10m}
      - alertname: LadderlineRedisAway
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No worker can write to Redis."
              runbook: docs/how-to/runbook.md#ladderlineredisaway

  - interval: 1m
    input_series:
      - {series: 'ladderline_outbox_messages{instance="a"}', values: 500x30}
      - {series: 'ladderline_matches_rated_total{instance="a"}', values: 0+1000x9 9000x20}
    alert_rule_test:
      - {alertname: LadderlineOutboxStuck, eval_time: 10m}
      - alertname: LadderlineOutboxStuck
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: "A rater cannot publish the changes that it has committed."
              runbook: docs/how-to/runbook.md#ladderlineoutboxstuck

  - interval: 1m
    input_series:
      - {series: 'ladderline_process_info{role="solver"}', values: 1x9 stale}
      - {series: 'ladderline_process_info{role="simulator"}', values: 1x20}
      - {series: 'ladderline_process_info{role="api"}', values: 1x20}
    alert_rule_test:
      - {alertname: LadderlineRoleMissing, eval_time: 14m}
      - alertname: LadderlineRoleMissing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, role: solver}
            exp_annotations:
              summary: "No solver is running."
              runbook: docs/how-to/runbook.md#ladderlinerolemissing

  - interval: 1m
    input_series:
      - {series: 'ladderline_ready{role="api"}', values: 1x9 0x90}
    alert_rule_test:
      - {alertname: LadderlineWorkerNotReady, eval_time: 14m}
      - alertname: LadderlineWorkerNotReady
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, role: api}
            exp_annotations:
              summary: "A api is running but not ready."
              runbook: docs/how-to/runbook.md#ladderlineworkernotready

  - interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{instance="a"}', values: 0x9 600+60x9}
      - {series: 'process_start_time_seconds{instance="another-program"}', values: 0+60x20}
      - {series: 'ladderline_process_info{instance="a",role="rater"}', values: 1x20}
    alert_rule_test:
      - {alertname: LadderlineWorkerRestarting, eval_time: 12m}
      - alertname: LadderlineWorkerRestarting
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: "A worker keeps restarting."
              runbook: docs/how-to/runbook.md#ladderlineworkerrestarting

  - interval: 1m
    input_series:
      - {series: 'ladderline_log_messages_total{level="error"}', values: 0x9 1x90}
      - {series: 'ladderline_log_messages_total{level="warning"}', values: 0+5x20}
    alert_rule_test:
      - {alertname: LadderlineErrors, eval_time: 9m}
      - alertname: LadderlineErrors
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "A worker has logged an error."
              runbook: docs/how-to/runbook.md#ladderlineerrors

  - interval: 1m
    input_series:
      - {series: 'ladderline_records_rejected_total{reason="invalid"}', values: 0+5x19 100+50x20}
      - {series: 'ladderline_records_rejected_total{reason="uncounted"}', values: 0+500x40}
      - {series: 'ladderline_matches_rated_total', values: 0+1000x40}
    alert_rule_test:
      - {alertname: LadderlineManyRejects, eval_time: 20m}
      - alertname: LadderlineManyRejects
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Over 1% of records are being rejected."
              runbook: docs/how-to/runbook.md#ladderlinemanyrejects

  - interval: 1m
    input_series:
      - {series: 'ladderline_records_rejected_total{reason="signature"}', values: 0x9 1x90}
      - {series: 'ladderline_records_rejected_total{reason="invalid"}', values: 0+5x20}
    alert_rule_test:
      - {alertname: LadderlineBadSignatures, eval_time: 9m}
      - alertname: LadderlineBadSignatures
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "A command or a solve was rejected for its signature."
              runbook: docs/how-to/runbook.md#ladderlinebadsignatures

  - interval: 1m
    input_series:
      - {series: 'ladderline_recoveries_total{cause="replaced"}', values: 0x9 1+1x30}
      - {series: 'ladderline_recoveries_total{cause="redis"}', values: 0 6x40}
    alert_rule_test:
      - {alertname: LadderlineRaterRecovering, eval_time: 24m}
      - alertname: LadderlineRaterRecovering
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, cause: replaced}
            exp_annotations:
              summary: "Raters keep starting again from Redis (cause: replaced)."
              runbook: docs/how-to/runbook.md#ladderlineraterrecovering

  - interval: 1m
    input_series:
      - {series: 'ladderline_redis_memory_used_ratio', values: 0.79x9 0.81x90}
    alert_rule_test:
      - {alertname: LadderlineRedisNearlyFull, eval_time: 19m}
      - alertname: LadderlineRedisNearlyFull
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Redis has used over 80% of its memory."
              runbook: docs/how-to/runbook.md#ladderlineredisnearlyfull

  - interval: 1m
    input_series:
      - {series: 'ladderline_ladder_capacity_used_ratio{ladder="a"}', values: 0.79x9 0.81x90}
    alert_rule_test:
      - {alertname: LadderlineLadderNearlyFull, eval_time: 19m}
      - alertname: LadderlineLadderNearlyFull
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, ladder: a}
            exp_annotations:
              summary: "Ladder a has used over 80% of its room for matches."
              runbook: docs/how-to/runbook.md#ladderlineladdernearlyfull

  - interval: 1m
    input_series:
      - {series: 'ladderline_archive_behind_seconds', values: 0+60x90}
    alert_rule_test:
      - {alertname: LadderlineSealingBehind, eval_time: 70m}
      - alertname: LadderlineSealingBehind
        eval_time: 71m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "A seal, a snapshot or a trim of the log has been due for over an hour."
              runbook: docs/how-to/runbook.md#ladderlinesealingbehind

  - interval: 1m
    input_series:
      - {series: 'ladderline_ladder_unsolved{ladder="a"}', values: 1x60}
      - {series: 'ladderline_ladder_solve_timestamp_seconds{ladder="a"}', values: 0+60x10 600x50}
      - {series: 'ladderline_ladder_unsolved{ladder="idle"}', values: 0x60}
      - {series: 'ladderline_ladder_solve_timestamp_seconds{ladder="idle"}', values: 0x60}
    alert_rule_test:
      - {alertname: LadderlineSolveOverdue, eval_time: 40m}
      - alertname: LadderlineSolveOverdue
        eval_time: 41m
        exp_alerts:
          - exp_labels: {severity: warning, ladder: a}
            exp_annotations:
              summary: "Ladder a has waited over 15 minutes for a solve."
              runbook: docs/how-to/runbook.md#ladderlinesolveoverdue

  - interval: 1m
    input_series:
      - {series: 'ladderline_ladder_log_loss{ladder="a"}', values: 0.693x9 0.72x90}
      - {series: 'ladderline_ladder_log_loss{ladder="young"}', values: 0.72x99}
      - {series: 'ladderline_ladder_recent_matches{ladder="a"}', values: 2000x99}
      - {series: 'ladderline_ladder_recent_matches{ladder="young"}', values: 50x99}
    alert_rule_test:
      - {alertname: LadderlinePredictionsPoor, eval_time: 69m}
      - alertname: LadderlinePredictionsPoor
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: info, ladder: a}
            exp_annotations:
              summary: "Ladder a predicts worse than a coin."
              runbook: docs/how-to/runbook.md#ladderlinepredictionspoor

  - interval: 1m
    input_series:
      - {series: 'ladderline_ladder_calibration_error_ratio{ladder="a"}', values: 0.05x9 0.07x90}
      - {series: 'ladderline_ladder_calibration_error_ratio{ladder="young"}', values: 0.07x99}
      - {series: 'ladderline_ladder_recent_matches{ladder="a"}', values: 2000x99}
      - {series: 'ladderline_ladder_recent_matches{ladder="young"}', values: 50x99}
    alert_rule_test:
      - {alertname: LadderlineMiscalibrated, eval_time: 69m}
      - alertname: LadderlineMiscalibrated
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: info, ladder: a}
            exp_annotations:
              summary: "Favourites on ladder a do not win as often as predicted."
              runbook: docs/how-to/runbook.md#ladderlinemiscalibrated

  - interval: 1m
    input_series:
      - {series: 'ladderline_ladder_anchor_drift_points{ladder="a"}', values: 199x9 -201x90}
    alert_rule_test:
      - {alertname: LadderlineAnchorsDrifting, eval_time: 69m}
      - alertname: LadderlineAnchorsDrifting
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: info, ladder: a}
            exp_annotations:
              summary: "The anchors of ladder a are over 200 points from the reference."
              runbook: docs/how-to/runbook.md#ladderlineanchorsdrifting

  - interval: 1m
    input_series:
      - {series: 'ladderline_ladder_on_floor_ratio{ladder="a"}', values: 0.33x9 0.6x90}
      - {series: 'ladderline_ladder_on_floor_ratio{ladder="young"}', values: 0.6x99}
      - {series: 'ladderline_ladder_recent_matches{ladder="a"}', values: 2000x99}
      - {series: 'ladderline_ladder_recent_matches{ladder="young"}', values: 50x99}
    alert_rule_test:
      - {alertname: LadderlineFloorsCrowded, eval_time: 69m}
      - alertname: LadderlineFloorsCrowded
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: info, ladder: a}
            exp_annotations:
              summary: "Most active players on ladder a rest on a floor."
              runbook: docs/how-to/runbook.md#ladderlinefloorscrowded

  - interval: 1m
    input_series:
      - {series: 'ladderline_ladder_down_weighted_ratio{ladder="a"}', values: 0.4x9 0.6x90}
      - {series: 'ladderline_ladder_down_weighted_ratio{ladder="young"}', values: 0.6x99}
      - {series: 'ladderline_ladder_recent_matches{ladder="a"}', values: 2000x99}
      - {series: 'ladderline_ladder_recent_matches{ladder="young"}', values: 50x99}
    alert_rule_test:
      - {alertname: LadderlineManyRematches, eval_time: 69m}
      - alertname: LadderlineManyRematches
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: info, ladder: a}
            exp_annotations:
              summary: "Most matches on ladder a are down-weighted rematches."
              runbook: docs/how-to/runbook.md#ladderlinemanyrematches

  - interval: 1m
    input_series:
      - {series: 'ladderline_ladder_islands{ladder="a"}', values: 0x9 2x90}
    alert_rule_test:
      - {alertname: LadderlineIslands, eval_time: 69m}
      - alertname: LadderlineIslands
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: info, ladder: a}
            exp_annotations:
              summary: "Ladder a has groups that hardly meet the rest."
              runbook: docs/how-to/runbook.md#ladderlineislands

  - interval: 1m
    input_series:
      - {series: 'ladderline_topic_risks{risk="expiry"}', values: 0x9 1x20}
      - {series: 'ladderline_topic_risks{risk="clock"}', values: 0x30}
    alert_rule_test:
      - {alertname: LadderlineTopicAtRisk, eval_time: 9m}
      - alertname: LadderlineTopicAtRisk
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, risk: expiry}
            exp_annotations:
              summary: "A topic's settings put a guarantee at risk (expiry)."
              runbook: docs/how-to/runbook.md#ladderlinetopicatrisk

  - interval: 1m
    input_series:
      - {series: 'ladderline_backlog_held_records{partition="0"}', values: 5x30}
      - {series: 'ladderline_backlog_age_seconds{partition="0"}', values: 1x9 61+60x20}
      - {series: 'ladderline_backlog_held_records{partition="1"}', values: 0x30}
      - {series: 'ladderline_backlog_age_seconds{partition="1"}', values: 90x30}
    alert_rule_test:
      - {alertname: LadderlineTransactionOpen, eval_time: 9m}
      - alertname: LadderlineTransactionOpen
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, partition: "0"}
            exp_annotations:
              summary: "An open transaction holds up partition 0."
              runbook: docs/how-to/runbook.md#ladderlinetransactionopen

  - interval: 1m
    input_series:
      - {series: 'ladderline_labels_dropped_total', values: 0x9 3x20}
    alert_rule_test:
      - {alertname: LadderlineLabelsDropped, eval_time: 9m}
      - alertname: LadderlineLabelsDropped
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Matches are losing their map, race or format, for lack of room."
              runbook: docs/how-to/runbook.md#ladderlinelabelsdropped

  - interval: 1m
    input_series:
      - {series: 'ladderline_queues{instance="api"}', values: 1x30}
      - {series: 'ladderline_ready{role="matchmaker"}', values: 1x9 stale}
    alert_rule_test:
      - {alertname: LadderlineNoMatchmaker, eval_time: 9m}
      - alertname: LadderlineNoMatchmaker
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No matchmaker is ready, so no ticket is being placed."
              runbook: docs/how-to/runbook.md#ladderlinenomatchmaker

  - interval: 1m
    input_series:
      - {series: 'ladderline_queue_on_time_ratio{queue="a"}', values: 0.9x9 0.6x30}
      - {series: 'ladderline_queue_on_time_ratio{queue="b"}', values: 0.93x40}
    alert_rule_test:
      - {alertname: LadderlineQueueSlow, eval_time: 24m}
      - alertname: LadderlineQueueSlow
        eval_time: 26m
        exp_alerts:
          - exp_labels: {severity: warning, queue: a}
            exp_annotations:
              summary: "Queue a is missing its target wait."
              runbook: docs/how-to/runbook.md#ladderlinequeueslow

  - interval: 1m
    input_series:
      - {series: 'ladderline_queue_waiting_tickets{queue="a"}', values: 10000x9 45000x30}
    alert_rule_test:
      - {alertname: LadderlineQueueLong, eval_time: 9m}
      - alertname: LadderlineQueueLong
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: warning, queue: a}
            exp_annotations:
              summary: "Queue a is near its limit of 50,000 tickets."
              runbook: docs/how-to/runbook.md#ladderlinequeuelong

  - interval: 1m
    input_series:
      - {series: 'ladderline_queue_favourite_won_ratio{queue="a"}', values: 0.53x9 0.65x80}
      - {series: 'ladderline_queue_favourite_promised_ratio{queue="a"}', values: 0.52x90}
      - {series: 'ladderline_queue_results{queue="a"}', values: 2000x90}
      - {series: 'ladderline_queue_favourite_chance_ratio{queue="b"}', values: 0.55x9 0.7x80}
      - {series: 'ladderline_queue_favourite_chance_ratio{queue="c"}', values: 0.55x90}
    alert_rule_test:
      - {alertname: LadderlineLobbiesUneven, eval_time: 69m}
      - alertname: LadderlineLobbiesUneven
        eval_time: 72m
        exp_alerts:
          - exp_labels: {severity: warning, queue: a}
            exp_annotations:
              summary: "Lobbies of queue a are lopsided, or not as even as promised."
              runbook: docs/how-to/runbook.md#ladderlinelobbiesuneven
          - exp_labels: {severity: warning, queue: b}
            exp_annotations:
              summary: "Lobbies of queue b are lopsided, or not as even as promised."
              runbook: docs/how-to/runbook.md#ladderlinelobbiesuneven
