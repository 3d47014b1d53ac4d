# ../alertmanager.yml, with pages also sent to PagerDuty.
# Put an Events API v2 integration key in a file, and give its full path at each `routing_key_file`.
route:
  receiver: panewatch
  # With `since`, each need is a group of its own, and so has its own page and its own incident.
  group_by: [alertname, job, instance, agent, since]
  group_wait: 5s
  group_interval: 15s
  repeat_interval: 4h
  routes:
    # Pages go to PagerDuty first, and then on down the list.
    - matchers: ['severity="critical"']
      receiver: pagerduty
      continue: true
      routes:
        - matchers: ['alertname="AgentCrashed"']
          receiver: pagerduty-firing-only
          group_by: [alertname, burst]
          group_wait: 20s
          repeat_interval: 12h
        - matchers: ['alertname="UsageLimitReached"']
          group_by: [alertname]
          repeat_interval: 24h
        - matchers: ['alertname="AgentError"']
          group_by: [alertname]
          group_wait: 30s
          group_interval: 2m
    # A heartbeat, by which the exporter and `panewatch doctor` know that alerts arrive. It pages nobody.
    - matchers: ['alertname="Watchdog"']
      receiver: panewatch-heartbeat
      group_wait: 0s
      group_interval: 2s
      repeat_interval: 5s
    - matchers: ['severity="none"']
      receiver: nowhere
    # Agents that crash together share a `burst`. The alert also ends when a crash grows old, so its end is no news.
    - matchers: ['alertname="AgentCrashed"']
      receiver: panewatch-firing-only
      group_by: [alertname, burst]
      group_wait: 20s
      repeat_interval: 12h
    - matchers: ['alertname="UsageLimitReached"']
      group_by: [alertname]
      repeat_interval: 24h
    # An outage of the API hits every agent at once.
    - matchers: ['alertname="AgentError"']
      group_by: [alertname]
      group_wait: 30s
      group_interval: 2m
    - matchers: ['severity=~"warning|info"']
      repeat_interval: 12h
      routes:
        # So does a client's new screen.
        - matchers: ['alertname="AgentUnknown"']
          group_by: [alertname]
          group_wait: 30s
          group_interval: 2m
        # These stand until the reset or midnight, and are told once. Alertmanager remembers that for 120h by default.
        - matchers: ['alertname=~"UsageLimitForecast|DailyBudgetExceeded"']
          group_by: [alertname, job, instance, kind, account, window, until]
          repeat_interval: 120h
    # An alert that has matched any route no longer falls back to the top one.
    - matchers: ['severity="critical"']

# Alertmanager does not record the end of an alert that is inhibited. Unless that alert has a label such as `since`,
# its next firing is taken for a repeat: so see that it cannot end while its source fires.
inhibit_rules:
  - source_matchers: ['alertname=~"PanewatchDown|PanewatchAsleep"']
    target_matchers: ['alertname!~"PanewatchDown|PanewatchAsleep"']
    equal: [job, instance]
  - source_matchers: ['alertname="TmuxUnreachable"']
    target_matchers: ['alertname="PanewatchStale"']
    equal: [job, instance]
  - source_matchers: ['alertname=~"AgentStuck|AgentWaiting|AgentError|AgentCrashed"']
    target_matchers: ['alertname=~"AgentIdle|AgentComplete|AgentCompleteWithOpenTasks"']
    equal: [job, instance, agent]

receivers:
  - name: nowhere
  - name: panewatch
    webhook_configs:
      - url: &url http://127.0.0.1:3848/api/alerts
        http_config: &token
          authorization:
            credentials_file: webhook-token  # relative to this file
        max_alerts: 500  # the exporter takes a body of up to 1 MB
        send_resolved: true
  - name: panewatch-heartbeat
    webhook_configs:
      - url: *url
        http_config: *token
        send_resolved: false
  - name: panewatch-firing-only
    webhook_configs:
      - url: *url
        http_config: *token
        max_alerts: 500
        send_resolved: false
  - name: pagerduty
    pagerduty_configs:
      - routing_key_file: pagerduty-key
        severity: critical
        # Alertmanager cuts this to PagerDuty's 1,024 characters.
        description: &description >-
          {{ $lead := index .Alerts 0 }}{{ with .Alerts.Firing }}{{ $lead = index . 0 }}{{ end -}}
          {{ $lead.Annotations.summary }}{{ if gt (len .Alerts.Firing) 1 }} ({{ len .Alerts.Firing }} alerts){{ end }}.
          {{ $lead.Annotations.description }}
          {{- range $number, $alert := .Alerts.Firing }}{{ if and $number .Labels.agent -}}
          {{ if eq $number 1 }} Also: {{ else }}, {{ end }}{{ .Labels.agent }}{{ end }}{{ end }}
        links: &links
          - href: '{{ .CommonAnnotations.url }}'
            text: Open in panewatch
        # Newer Alertmanagers take a detail for YAML if they can, and run what they find in it as a template.
        # A first line of plain words, with no colon, keeps it text. That goes for the default `firing` and `resolved` too.
        details: &details
          panes: |-
            To go to a pane, run its command on its host.
            {{ range .Alerts.Firing }}{{ if .Labels.agent -}}
            {{ .Labels.agent }} on {{ .Labels.instance }}: {{ .Annotations.command }}
            {{ end }}{{ end }}
          firing: |-
            Firing alerts
            {{ template "pagerduty.default.instances" .Alerts.Firing }}
          resolved: |-
            Resolved alerts
            {{ template "pagerduty.default.instances" .Alerts.Resolved }}
        send_resolved: true
  - name: pagerduty-firing-only
    pagerduty_configs:
      - routing_key_file: pagerduty-key
        severity: critical
        description: *description
        links: *links
        details: *details
        send_resolved: false
