# ../alertmanager.yml, with every page and notice also sent to Slack.
# Put the URL of a Slack incoming webhook in a file, and give its full path at each `api_url_file`.
route:
  receiver: panewatch
  # With `since`, each need is a group of its own, and so has its own page and its own incident.
  group_by: [alertname, job, instance, agent, since]
  group_wait: 5s
  group_interval: 15s
  repeat_interval: 4h
  routes:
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
      receiver: panewatch-notices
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
    slack_configs:
      # Slack reads &, < and > as markup, by which an agent's name could mention a whole channel.
      - api_url_file: slack-url
        title: &title >-
          {{ $lead := index .Alerts 0 }}{{ with .Alerts.Firing }}{{ $lead = index . 0 }}{{ else }}Resolved: {{ end -}}
          {{ $lead.Annotations.summary | reReplaceAll "&" "&amp;" | reReplaceAll "<" "&lt;" | reReplaceAll ">" "&gt;" }}
          {{- if gt (len .Alerts.Firing) 1 }} ({{ len .Alerts.Firing }} alerts){{ end }}
        title_link: &link >-
          {{ with .CommonAnnotations.url }}{{ . }}{{ else }}{{ template "slack.default.titlelink" . }}{{ end }}
        fallback: *title
        # Five alerts in full, and the rest by name, since Slack cuts a long text. It shows <!date> in the reader's zone.
        text: &text |-
          {{ $rest := "" }}{{ range $number, $alert := .Alerts.Firing -}}
          {{ if ge $number 5 }}{{ $rest = printf "%s, %s" $rest (or .Labels.agent .Annotations.summary) }}{{ else -}}
          {{ $line := .Annotations.description -}}
          {{ if .Labels.agent }}{{ $line = printf "%s on %s: %s" .Labels.agent .Labels.instance $line }}{{ end -}}
          {{ with .Annotations.command }}{{ $line = printf "%s\n```%s```" $line . }}{{ end -}}
          {{ $line = $line | reReplaceAll "&" "&amp;" | reReplaceAll "<" "&lt;" | reReplaceAll ">" "&gt;" -}}
          {{ with .Annotations.reset_timestamp -}}
          {{ $line = reReplaceAll `\d{4}-\d\d-\d\d \d\d:\d\d UTC` (printf "<!date^%s^{time}, {date_short_pretty}|$0>" .) $line -}}
          {{ end }}{{ with .Annotations.forecast_timestamp -}}
          {{ $line = reReplaceAll `out at (.{16} UTC)` (printf "out at <!date^%s^{time}, {date_short_pretty}|$1>" .) $line -}}
          {{ end }}{{ with .Labels.until -}}
          {{ $line = reReplaceAll `resets at (.{16} UTC)` (printf "resets at <!date^%s^{time}, {date_short_pretty}|$1>" .) $line -}}
          {{ end }}{{ $line }}
          {{ end }}{{ end -}}
          {{ with $rest }}Also: {{ slice . 2 | reReplaceAll "&" "&amp;" | reReplaceAll "<" "&lt;" | reReplaceAll ">" "&gt;" | printf "%.3000s" }}{{ end }}
        send_resolved: true
  # The exporter hears that a notice has ended, and Slack does not.
  - name: panewatch-notices
    webhook_configs:
      - url: *url
        http_config: *token
        max_alerts: 500
        send_resolved: true
    slack_configs: &slack-firing-only
      - api_url_file: slack-url
        title: *title
        title_link: *link
        fallback: *title
        text: *text
        send_resolved: false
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
    slack_configs: *slack-firing-only
