# Prometheus's alerting rules for servers that are scraped as the job "zoolet".
groups:
  - name: zoolet
    rules:
      - alert: ZooletDown
        expr: up{job="zoolet"} == 0
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} does not answer"}

      - alert: ZooletNotServing
        expr: zoolet_serving == 0
        for: 30s
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} is running but serves no clients"}

      - alert: ZooletVoterMissing
        expr: >-
          (zoolet_voters and ignoring (role) zoolet_role{role="leader"} == 1)
          - sum without (member) (zoolet_member_voting) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The leader {{ $labels.instance }} lacks {{ $value }} of its voters"}

      - alert: ZooletDiverged
        expr: zoolet_divergences_total - (zoolet_divergences_total offset 1h or zoolet_divergences_total * 0) > 0
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} found its state wrong; see its evidence folder"}

      - alert: ZooletStorageFailing
        expr: >-
          increase(zoolet_failures_total[10m]) + increase(zoolet_snapshot_failures_total[10m])
          + zoolet_disk_stalled > 0
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} has stopped or failed to write; see its log"}

      - alert: ZooletFrequentElections
        expr: increase(zoolet_elections_total[15m]) > 3
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} keeps losing its leader"}

      - alert: ZooletMemberLagging
        expr: zoolet_member_lag_transactions > 100000
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Server {{ $labels.member }} is {{ $value }} transactions behind"}

      - alert: ZooletSlowDisk
        expr: histogram_quantile(0.99, rate(zoolet_fsync_duration_seconds_bucket[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Syncs on {{ $labels.instance }} take {{ $value | humanizeDuration }}"}

      - alert: ZooletSlowWrites
        expr: histogram_quantile(0.99, rate(zoolet_request_duration_seconds_bucket{kind!="read"}[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Writes on {{ $labels.instance }} take {{ $value | humanizeDuration }}"}

      - alert: ZooletFewDescriptors
        expr: process_open_fds{job="zoolet"} / process_max_fds > 0.8
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} is near its limit on open files"}
