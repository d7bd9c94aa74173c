# Prometheus rules for one weir system. Every control or ecs service reports the same
# gauges, so those are taken by max and not by sum.
groups:
  - name: weir-money
    rules:
      - alert: WeirImbalance
        expr: max by (workflow) (weir_unbalanced_batches) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} batches of {{ $labels.workflow }} have records that are not accounted for"
          description: "weir audit --workflow {{ $labels.workflow }} names them."
      - alert: WeirECSGrowing
        expr: |
          max by (workflow) (weir_ecs_backlog)
            - (max by (workflow) (weir_ecs_backlog offset 1h) or 0 * max by (workflow) (weir_ecs_backlog)) > 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} more entries of {{ $labels.workflow }} wait in ECS than an hour ago"
          description: "They are not billed until they are replayed. The console's ECS page groups them by code."
      - alert: WeirManyRejected
        expr: |
          sum by (workflow) (rate(weir_records_total{outcome="errors"}[15m]))
            / sum by (workflow) (rate(weir_records_total{outcome=~"in|created|resumed"}[15m])) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.workflow }} rejects {{ $value | humanizePercentage }} of its records"
          description: "Look for a table that is out of date, or a source whose format has changed."

  - name: weir-flow
    rules:
      - alert: WeirSourceStuck
        expr: max by (workflow) (weir_source_wait_seconds) > 1800
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A source of {{ $labels.workflow }} has waited for {{ $value | humanizeDuration }}"
          description: "weir sources says which, and for what."
      - alert: WeirQueueAtLimit
        expr: max by (workflow) (weir_queue_depth) >= (max by (workflow) (weir_queue_limit) > 0)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The queue of {{ $labels.workflow }} is at its limit, so its collectors pause"
          description: "Add processors, or raise queue_limit."
      - alert: WeirRunHeld
        expr: max by (workflow) (weir_runs_held) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A run of {{ $labels.workflow }} is waiting out a fault"
          description: "weir status shows the cause, such as Kafka, a receiver or a full disk."
      - alert: WeirRunFailed
        expr: max by (workflow) (weir_runs_failed) > 0
        labels: {severity: critical}
        annotations:
          summary: "The latest run of {{ $labels.workflow }} has failed"
          description: "weir status shows the cause, and weir restart goes on where it stopped."
      - alert: WeirBusLagging
        expr: sum by (topic) (weir_bus_lag) > 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} messages wait on {{ $labels.topic }}"
          description: "Add instances of the service that reads it, and look in its log for a partition that is waiting."

  - name: weir-health
    rules:
      - alert: WeirServiceDown
        expr: max by (role) (weir_instances) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No {{ $labels.role }} service is at work"
          description: "Runs wait until one is. If its process lives, /readyz says what it lacks."
      - alert: WeirServerDown
        expr: max by (server) (weir_server_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No control service reaches the {{ $labels.server }}"
          description: "In a cluster the ledger is Redis, and the store is PostgreSQL. Work waits until it is back."
      - alert: WeirControlDown
        expr: absent(weir_server_up)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No control service reports, so most other alerts cannot fire"
          description: "It is down, is not scraped, or has not reached its servers since it started."
