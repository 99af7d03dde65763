# Prometheus's alerting rules. `critical` means that requests fail, or soon will.
groups:
  - name: holdfast
    rules:
      - alert: HoldfastDown
        # Whatever its job is called, a node is a target that has given Holdfast's metrics.
        expr: up == 0 and on (job, instance) last_over_time(holdfast_ready[1d])
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: HoldfastNoPrimary
        expr: holdfast_has_primary == 0 and holdfast_loading == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} knows of no primary."
          description: It is cut off, or its group has lost its majority. Run `holdfast status`.

      - alert: HoldfastMemberUnreachable
        expr: holdfast_members{state="unreachable"} > 0 and on (job, instance) holdfast_primary == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The primary {{ $labels.instance }} cannot reach {{ $value }} of its members."

      - alert: HoldfastReadReplicaMissing
        expr: holdfast_read_replicas{state="missing"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has lost {{ $value }} of its read replicas."
          description: If one is gone for good, `holdfast member remove` forgets it.

      - alert: HoldfastNotReady
        expr: holdfast_ready == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is not ready."
          description: Its /readyz gives the reason.

      - alert: HoldfastReplicaBehind
        expr: holdfast_replica_lag_entries > 1000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.replica }} is {{ $value }} log entries behind."

      - alert: HoldfastFrequentFailovers
        # A rolling update of five members can cause five.
        expr: increase(holdfast_primary_changes_total[15m]) > 6
        labels: {severity: warning}
        annotations:
          summary: "The group of {{ $labels.instance }} keeps changing its primary."
          description: Look for a slow disk, a throttled CPU or lost packets.

      - alert: HoldfastDiskFailing
        expr: holdfast_disk_ok == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The disk of {{ $labels.instance }} is nearly full, or a write has failed."

      - alert: HoldfastSnapshotFailing
        expr: holdfast_snapshot_ok == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot take a snapshot, so its log keeps growing."

      - alert: HoldfastMemoryFull
        # A cache that evicts is meant to be full.
        expr: >-
          holdfast_memory_used_bytes / (holdfast_memory_max_bytes > 0) > 0.9
          and holdfast_primary == 1
          unless increase(holdfast_evicted_keys_total[1h]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of maxmemory."
          description: At the limit it evicts keys or refuses writes, as maxmemory-policy says.

      - alert: HoldfastTooManyClients
        expr: holdfast_clients / holdfast_max_clients > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanizePercentage }} of maxclients."

      - alert: HoldfastScriptStuck
        expr: holdfast_busy == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "A script on {{ $labels.instance }} keeps other clients waiting."

      - alert: HoldfastShardSaturated
        expr: rate(holdfast_shard_cpu_seconds_total[5m]) > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Shard {{ $labels.shard }} of {{ $labels.instance }} uses a whole core."
          description: "`holdfast doctor` names hot keys and slow commands."

      - alert: HoldfastSlotsUnserved
        expr: >-
          max by (job) (holdfast_cluster_slots_unassigned > 0 or holdfast_cluster_groups{state="down"} > 0)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A group of {{ $labels.job }} is down, or some slots have no group."
          description: Run `holdfast cluster status`.
