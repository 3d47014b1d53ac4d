# Quiet while the supervisor is off, since it then has none of these metrics. As in panewatch.yml, an alert that is
# firing goes on while its exporter is down.
groups:
  - name: panewatch-supervisor
    interval: 15s
    rules:
      # An agent's error is escalated too, but has an alert of its own. A change that awaits a restart harms nothing.
      - alert: SupervisorEscalation
        expr: |
          group by (job, instance) (
            panewatch_supervisor_escalations{reason!~"error|restart_needed"} > 0
            unless on (job, instance) (instance:panewatch_down:timestamp or instance:panewatch_removed:group)
            or ALERTS{alertname="SupervisorEscalation", alertstate="firing"} and on (job, instance) instance:panewatch_down:timestamp
          )
        for: 1m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          summary: The supervisor on {{ $labels.instance }} needs you
          description: >-
            {{ with printf `panewatch_supervisor_escalations{job=%q,instance=%q,reason!~"error|restart_needed"} > 0` $labels.job $labels.instance | query -}}
            Open: {{ range $i, $open := sortByLabel "reason" . }}{{ if $i }}, {{ end }}{{ .Labels.reason }} ({{ .Value }}){{ end }}. {{ end -}}
            `panewatch scan` has the details.
          runbook: docs/alerts.md#supervisorescalation

      # The second clause finds one that has stopped without saying so. It does not compare two machines' clocks.
      - alert: SupervisorSuspended
        expr: |
          group by (job, instance) (
            (
              (
                panewatch_supervisor_suspended == 1
                or (panewatch_supervisor_suspended and idelta(panewatch_supervisor_last_round_timestamp_seconds[3m]) == 0)
              )
              unless on (job, instance) (instance:panewatch_down:timestamp or instance:panewatch_removed:group)
            )
            or ALERTS{alertname="SupervisorSuspended", alertstate="firing"} and on (job, instance) instance:panewatch_down:timestamp
          )
        for: 2m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          summary: The supervisor on {{ $labels.instance }} is suspended
          description: It is on, but delivers no messages and answers no dialogs. `panewatch scan` names the cause.
          runbook: docs/alerts.md#supervisorsuspended
