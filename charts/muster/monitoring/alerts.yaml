# The chart fills in the two words in capitals. The braces are Prometheus's own.
groups:
  - name: muster
    rules:
      - alert: MusterHasNoLeader
        expr: absent(muster_leader == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of Muster is scheduling.
          description: Pods that name Muster wait. See /readyz and the log of its pods.
      - alert: MusterGangBelowMinimum
        expr: max by (queue) (muster_groups_below_minimum) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A running gang in queue {{ $labels.queue }} lacks members.
          description: Its other members keep their GPUs. muster groups -A -o wide says why it is short.
      - alert: MusterLongWait
        expr: time() - min by (queue) (muster_queue_oldest_wait_start_seconds) > LONG_WAIT_SECONDS
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A group in queue {{ $labels.queue }} has waited {{ $value | humanizeDuration }}.
          description: muster explain says what would let it start.
      - alert: MusterBindsFail
        expr: sum by (result) (increase(muster_binds_total{result=~"refused|unknown"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Bindings keep ending as {{ $labels.result }}.
          description: Muster's log has the API server's words.
      - alert: MusterEvictsOften
        expr: sum by (queue, reason) (increase(muster_evictions_total[1h])) > EVICTIONS_PER_HOUR
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Many pods of queue {{ $labels.queue }} were deleted as {{ $labels.reason }} in the last hour.
          description: The Events of its PodGroups say which.
      - alert: MusterKeepsGpusIdle
        expr: max by (queue, resource) (muster_queue_idle{resource=~".*/.*"}) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: Queue {{ $labels.queue }} has kept {{ $labels.resource }} idle for an hour.
          description: They are held for members or reserved for a gang. muster dashboard shows which.
      - alert: MusterQueueLooksWrong
        expr: max by (queue) (muster_queue_warnings) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The spec of queue {{ $labels.queue }} is probably not what was meant.
          description: Its conditions say why. See kubectl describe mq {{ $labels.queue }}.
      - alert: MusterNodesUnhealthy
        expr: max by (signal) (muster_nodes_unhealthy) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: For an hour, {{ $value }} nodes have had {{ $labels.signal }}.
          description: Muster places no pod there. The Events with the reason NodeUnhealthy name them.
      - alert: MusterDistrustsHealthSignal
        expr: max by (signal) (muster_health_signal_distrusted) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: More than half of the nodes have {{ $labels.signal }}.
          description: Muster takes the monitor to be at fault, and goes on using those nodes. Cordon them if they are broken.
      - alert: MusterBookingNotReady
        expr: max by (booking) (muster_booking_ready) == 0 unless max by (booking) (muster_booking_start_seconds) > time() + 86400
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Booking {{ $labels.booking }} is refused, or its nodes will not be free at its start.
          description: Its conditions say why. See kubectl describe mb {{ $labels.booking }}.
