# The exporter decides what a need is. These rules decide when to tell of it, and docs/alerts.md explains each alert.
#
# Keep the order: a rule reads what those above it recorded in the same evaluation. One that reads itself, a rule below
# it, or ALERTS, sees the previous evaluation. After a restart, Prometheus shows ended series for 5 more minutes, so
# last_over_time(...[1s]) stands wherever only the present evaluation will do.
groups:
  - name: panewatch
    interval: 15s
    rules:
      # ---- Hosts

      # When each exporter was last scraped, well or not. One is known by its metrics, whatever its job is called.
      - record: instance:panewatch_scrape:timestamp
        expr: |
          max by (job, instance, sleeps) (timestamp(up) or on (job, instance) timestamp(panewatch_build_info))
          and on (job, instance) (panewatch_build_info or up{job=~"(.+/)?panewatch"} or last_over_time(instance:panewatch_scrape:timestamp[1d]))

      # A remote writer that stops leaves its last samples to grow old. So does a target that is dropped in a restart,
      # but `panewatch up` records those as instance:panewatch_removed:group.
      - record: instance:panewatch_silent:timestamp
        expr: instance:panewatch_scrape:timestamp <= time() - 90

      - record: instance:panewatch_down:timestamp
        expr: |
          (
            (instance:panewatch_scrape:timestamp and on (job, instance) up == 0)
            or on (job, instance) max_over_time(instance:panewatch_silent:timestamp[1d])
            >= on (job, instance) group_left () max by (job, instance) (max_over_time(instance:panewatch_scrape:timestamp[1d]))
          ) unless on (job, instance) last_over_time(instance:panewatch_removed:group[30s])

      # ---- Needs. Each has the labels `kind` and `since`, and its value is when it was seen.

      # States in the shape of needs: for the two notices that are about a state, and for an exporter too old to have
      # needs. There an error must last 3 minutes, the alert's own wait included.
      - record: agent:panewatch_state:as_need
        expr: |
          label_replace(label_replace(label_replace(
            timestamp(panewatch_agent_state_reason{state!="idle"}) or timestamp(panewatch_agent_state{state=~"unknown|complete"}) and panewatch_agent_state == 1,
            "kind", "$1", "reason", "(.*)"), "kind", "$1", "state", "(error|unknown|complete)"), "kind", "limit", "reason", "rate_limit")
          * on (job, instance, agent) group_left (since)
          count_values without () ("since", max by (job, instance, agent) (panewatch_agent_state_since_timestamp_seconds))
          unless on (job, instance, agent, state) min_over_time(panewatch_agent_state{state="error"}[140s]) == 0

      - record: agent:panewatch_need:live
        expr: |
          max by (job, instance, agent, kind, since) (
            timestamp(panewatch_agent_need_since_timestamp_seconds) * on (job, instance, agent, kind) group_left (since)
            count_values without () ("since", max by (job, instance, agent, kind) (panewatch_agent_need_since_timestamp_seconds))
            or agent:panewatch_state:as_need{kind=~"idle|unknown"}
            or (agent:panewatch_state:as_need unless on (job, instance, agent) panewatch_agent_needs_person)
          )

      # One tmux server that hangs makes an exporter stale, but what it says of the others still holds.
      - record: agent:panewatch_out_of_sight:group
        expr: |
          group by (job, instance, agent) (agent:panewatch_need:live or agent:panewatch_need:last_seen)
          and on (job, instance) (last_over_time(instance:panewatch_down:timestamp[1s]) or panewatch_stale == 1)
          unless on (job, instance, agent) (
            panewatch_agent_info unless on (job, instance, socket) panewatch_tmux_server_up == 0
            and on (job, instance) idelta(panewatch_job_last_success_timestamp_seconds{job_name="poll"}[3m]) > 0
            unless on (job, instance) last_over_time(instance:panewatch_down:timestamp[1s])
          )

      # A need that its host's latest scrapes lack is over. One whose agent is out of sight stands as it was last seen.
      # Two cases get a kind of their own here, because they have an alert of their own.
      - record: agent:panewatch_need:last_seen
        expr: |
          (
            (
              label_replace(agent:panewatch_need:live{kind="crashed"} and on (job, instance, agent) panewatch_agent_server_lost, "kind", "server_lost", "", "")
              or ignoring (kind) label_replace(
                agent:panewatch_need:live{kind=~"review|complete"} and on (job, instance, agent) panewatch_agent_tasks{status="open"} > 0
                unless on (job, instance, agent) panewatch_agent_tasks_own == 0, "kind", "open_tasks", "", "")
              or ignoring (kind) agent:panewatch_need:live
            ) > on (job, instance) group_left () max by (job, instance) (instance:panewatch_scrape:timestamp or agent:panewatch_need:live) - 20
            unless on (job, instance, agent) last_over_time(agent:panewatch_out_of_sight:group[1s])
            or agent:panewatch_need:last_seen > time() - 12 * 3600 and on (job, instance, agent) last_over_time(agent:panewatch_out_of_sight:group[1s])
          ) unless on (job, instance) last_over_time(instance:panewatch_removed:group[30s])

      # An alert starts for a need that is in sight, give or take a missed scrape, and that nobody is looking at.
      # Once it fires, neither a glance nor an outage ends it.
      - record: agent:panewatch_need:due
        expr: |
          last_over_time(agent:panewatch_need:last_seen[1s]) and (
            agent:panewatch_need:last_seen
            unless (agent:panewatch_need:last_seen <= time() - 45 and on (job, instance, agent) agent:panewatch_out_of_sight:group)
            unless on (job, instance, agent) last_over_time(panewatch_agent_watched[2m]) == 1
            or agent:panewatch_need:last_seen and on (job, instance, agent, since) ALERTS{alertstate="firing"}
            or agent:panewatch_need:last_seen{kind="server_lost"} and on (job, instance) ALERTS{alertname="AgentCrashed", alertstate="firing", agent=""}
            or agent:panewatch_need:last_seen{kind="limit"} and on (job) ALERTS{alertname="UsageLimitReached", alertstate="firing"}
          )

      - record: agent:panewatch_limit_reset:last_seen
        expr: |
          (max by (job, instance, agent) (panewatch_agent_limit_reset_timestamp_seconds) or agent:panewatch_limit_reset:last_seen)
          and on (job, instance, agent) agent:panewatch_need:last_seen{kind="limit"}

      # Held up by a limit that has yet to reset. An agent that shows no reset time is taken to share its job's limit.
      - record: agent:panewatch_limited:group
        expr: |
          last_over_time(agent:panewatch_need:due{kind="limit"}[1s]) and on (job) agent:panewatch_limit_reset:last_seen > time()
          unless on (job, instance, agent) agent:panewatch_limit_reset:last_seen <= time()
          unless on (job, instance, agent, since) ALERTS{alertname="AgentError", alertstate="firing"}

      # When the first agent ran into it, which tells this limit from the next. It stays, though that agent goes on.
      - record: job:panewatch_limited:since
        expr: |
          job:panewatch_limited:since and on (job) agent:panewatch_limited:group or min by (job) (
            (panewatch_agent_need_since_timestamp_seconds or panewatch_agent_state_since_timestamp_seconds) and on (job, instance, agent) agent:panewatch_limited:group
          )

      # Crashes that are first seen close together are one burst, and one notification. The value is when it began.
      - record: agent:panewatch_crash_burst:timestamp
        expr: |
          (last_over_time(agent:panewatch_crash_burst:timestamp[1d]) and last_over_time(agent:panewatch_need:due[1s]))
          or 0 * last_over_time(agent:panewatch_need:due{kind=~"crashed|server_lost"}[1s])
          + on () group_left () (max(agent:panewatch_crash_burst:timestamp > time() - 40) or floor(vector(time())))

      # ---- Pages about agents. The annotations ask what the exporter said when the need was last seen (`@ $value`).

      - alert: AgentWaiting
        expr: max without (kind) (last_over_time(agent:panewatch_need:due{kind=~"permission|question|plan|trust|dialog|asked"}[1s]))
        for: 2m
        keep_firing_for: 1m
        labels: {severity: critical}
        annotations: &about_the_need
          summary: "{{ $labels.agent }} is waiting for you"
          runbook: docs/alerts.md#agentwaiting
          kind: >-
            {{ range printf "topk(1, timestamp(panewatch_agent_need_since_timestamp_seconds{job=%q,instance=%q,agent=%q} @ %f))" $labels.job $labels.instance $labels.agent $value | query -}}
            {{ .Labels.kind }}{{ end }}
          need: >-
            {{ range printf "topk(1, timestamp(panewatch_agent_need_info{job=%q,instance=%q,agent=%q} @ %f))" $labels.job $labels.instance $labels.agent $value | query -}}
            {{ .Labels.need }}{{ end }}
          url: >-
            {{ range $need := printf "topk(1, timestamp(panewatch_agent_need_info{job=%q,instance=%q,agent=%q} @ %f))" $labels.job $labels.instance $labels.agent $value | query -}}
            {{ range printf "topk(1, timestamp(panewatch_page_info{job=%q,instance=%q} @ %f))" $labels.job $labels.instance $value | query -}}
            {{ .Labels.url }}/?need={{ urlquery $need.Labels.need }}{{ end }}{{ end }}
          # The socket's path is quoted for a shell, where it needs to be. Only a background session has no pane.
          command: &command >-
            {{ range printf "topk(1, timestamp(panewatch_agent_info{job=%q,instance=%q,agent=%q} @ %f))" $labels.job $labels.instance $labels.agent $value | query -}}
            {{ $socket := .Labels.socket }}{{ if not .Labels.pane }}claude agents{{ else -}}
            {{ if match `[^\w@%+=:,./-]` $socket }}{{ $socket = reReplaceAll `'` `'"'"'` $socket | printf `'%s'` }}{{ end -}}
            sh -c '[ "${TMUX%,*,*}" -ef "$0" ] && c=switch-client || c=attach; tmux -S "$0" $c -t {{ .Labels.pane }}' {{ $socket }}
            {{- end }}{{ end }}
          reason: >-
            {{ range printf "topk(1, timestamp(panewatch_agent_state_reason{job=%q,instance=%q,agent=%q} @ %f))" $labels.job $labels.instance $labels.agent $value | query -}}
            {{ .Labels.reason }}{{ end }}
          description: >-
            {{ range printf "topk(1, timestamp(panewatch_agent_state_reason{job=%q,instance=%q,agent=%q} @ %f))" $labels.job $labels.instance $labels.agent $value | query -}}
            {{ $reason := .Labels.reason -}}
            {{ if eq $reason "permission" }}It asks permission to use a tool.
            {{- else if eq $reason "question" }}It asks a question.
            {{- else if eq $reason "plan" }}It has a plan to be approved.
            {{- else if eq $reason "trust" }}It asks whether to trust its folder.
            {{- else if eq $reason "dialog" }}A dialog is open.
            {{- else if eq $reason "asked" }}Its last answer ends in a question.
            {{- else if eq $reason "blocked" }}It says that it cannot go on.
            {{- else if eq $reason "unfinished" }}It stopped at the prompt with tasks still open.
            {{- else if eq $reason "stalled" }}It looks busy, but nothing has advanced.
            {{- else if eq $reason "looping" }}The same call keeps failing in the same way.
            {{- else if eq $reason "retrying" }}The API keeps failing, and it is still retrying.
            {{- else if eq $reason "api" }}The API failed, and it gave up.
            {{- else if eq $reason "auth" }}It is not logged in, or its key was refused.
            {{- else if eq $reason "billing" }}Its account is out of credit.
            {{- else if eq $reason "context" }}Its conversation is too long to go on.
            {{- else if eq $reason "output" }}Its last output is an error.
            {{- else if eq $reason "rate_limit" }}It hit a rate or usage limit.
            {{- range printf "agent:panewatch_limit_reset:last_seen{job=%q,instance=%q,agent=%q}" $labels.job $labels.instance $labels.agent | query }}
            Tell it to continue after the reset, at {{ .Value | humanizeTimestamp | reReplaceAll `:\d\d(\.\d+)? \+0000` "" }}.{{ end }}
            {{- end }}{{ end }}

      - alert: AgentStuck
        expr: max without (kind) (last_over_time(agent:panewatch_need:due{kind=~"blocked|unfinished|stalled|looping"}[1s]))
        for: 1m
        keep_firing_for: 1m
        labels: {severity: critical}
        annotations:
          <<: *about_the_need
          summary: "{{ $labels.agent }} is stuck"
          runbook: docs/alerts.md#agentstuck

      # An agent that a limit has left behind gets 3 minutes from the reset, this `for` included.
      - alert: AgentError
        expr: |
          max without (kind) (last_over_time(agent:panewatch_need:due{kind=~"error|limit"}[1s]))
          unless ignoring (kind) last_over_time(agent:panewatch_limited:group[140s])
        for: 45s
        keep_firing_for: 1m
        labels: {severity: critical}
        annotations:
          <<: *about_the_need
          summary: "{{ $labels.agent }} is held up by an error"
          reset_timestamp: >-
            {{ range printf "agent:panewatch_limit_reset:last_seen{job=%q,instance=%q,agent=%q}" $labels.job $labels.instance $labels.agent | query -}}
            {{ printf "%.0f" .Value }}{{ end }}
          runbook: docs/alerts.md#agenterror

      # One alert for a whole job, because agents run into a shared limit one by one, minutes apart.
      - alert: UsageLimitReached
        expr: count_values without () ("since", job:panewatch_limited:since) * on (job) group_left () count by (job) (last_over_time(agent:panewatch_limited:group[1s]))
        for: 1m
        keep_firing_for: 1m
        labels: {severity: critical}
        annotations:
          summary: A usage limit has stopped {{ $value }} agent{{ if gt $value 1.0 }}s{{ end }}
          description: >-
            {{ range printf "min(agent:panewatch_limit_reset:last_seen{job=%q} > time())" $labels.job | query -}}
            It resets at {{ .Value | humanizeTimestamp | reReplaceAll `:\d\d(\.\d+)? \+0000` "" }}.{{ end }}
          reset_timestamp: '{{ range printf "min(agent:panewatch_limit_reset:last_seen{job=%q} > time())" $labels.job | query }}{{ printf "%.0f" .Value }}{{ end }}'
          agents: "{{ $value }}"
          kind: limit
          reason: rate_limit
          runbook: docs/alerts.md#usagelimitreached

      # A burst fires once it has closed, and so all at once. A tmux server's death is one alert, with no agent.
      - alert: AgentCrashed
        expr: |
          max without (kind) (
            count_values without () ("burst", agent:panewatch_crash_burst:timestamp{kind="crashed"} <= time() - 40)
            * ignoring (burst) group_left () last_over_time(agent:panewatch_need:due[1s])
          )
          or count_values by (job, instance) ("burst", last_over_time(agent:panewatch_crash_burst:timestamp{kind="server_lost"}[1s]) <= time() - 40)
        for: 15s
        keep_firing_for: 1m
        labels: {severity: critical}
        annotations:
          <<: *about_the_need
          summary: "{{ with $labels.agent }}{{ . }} has crashed{{ else }}A tmux server on {{ $labels.instance }} has died{{ end }}"
          description: "{{ if $labels.agent }}Its client ended without shutting down.{{ else }}Agents were at work in it. `panewatch needs` names them.{{ end }}"
          agents: "{{ if not $labels.agent }}{{ $value }}{{ end }}"
          kind: crashed
          reason: crashed
          runbook: docs/alerts.md#agentcrashed

      # ---- Notices about agents. They end before a page can begin: see the inhibition rules in alertmanager.yml.

      - alert: AgentComplete
        expr: max without (kind) (last_over_time(agent:panewatch_need:due{kind=~"review|complete"}[1s]))
        for: 30s
        keep_firing_for: 30s
        labels: {severity: info}
        annotations:
          <<: *about_the_need
          summary: "{{ $labels.agent }} has finished"
          description: Its turn ended with the work said to be done.
          runbook: docs/alerts.md#agentcomplete

      # It waits longer than a task list takes to be read again.
      - alert: AgentCompleteWithOpenTasks
        expr: max without (kind) (last_over_time(agent:panewatch_need:due{kind="open_tasks"}[1s]))
        for: 1m
        keep_firing_for: 30s
        labels: {severity: warning}
        annotations:
          <<: *about_the_need
          summary: "{{ $labels.agent }} says it has finished, but has not ticked every task"
          description: >-
            {{ range printf `max(panewatch_agent_tasks{job=%q,instance=%q,agent=%q,status="open"} @ %f)` $labels.job $labels.instance $labels.agent $value | query -}}
            Its list has {{ .Value }} open task{{ if gt .Value 1.0 }}s{{ end }}.{{ end }}
          runbook: docs/alerts.md#agentcompletewithopentasks

      - alert: AgentIdle
        expr: max without (kind) (last_over_time(agent:panewatch_need:due{kind="idle"}[1s]))
        for: 1m
        keep_firing_for: 30s
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.agent }} is idle"
          description: It is at the prompt, with nothing known to be open.
          reason: idle
          command: *command
          runbook: docs/alerts.md#agentidle

      - alert: AgentUnknown
        expr: max without (kind) (last_over_time(agent:panewatch_need:due{kind="unknown"}[1s]))
        for: 5m
        keep_firing_for: 30s
        labels: {severity: warning}
        annotations:
          summary: panewatch cannot tell what {{ $labels.agent }} is doing
          description: Nothing that it shows or writes is recognised, so a dialog would be missed.
          command: *command
          runbook: docs/alerts.md#agentunknown

      - record: agent:panewatch_dollars_per_hour:rate15m
        expr: 3600 * sum by (job, instance, agent) (rate(panewatch_agent_cost_dollars_total[15m]))

      # A resumed conversation adds its whole cost at once, which is not spending.
      - alert: AgentSpendHigh
        expr: |
          timestamp(group by (job, instance, agent) (
            agent:panewatch_dollars_per_hour:rate15m > 50
            unless on (job, instance) (instance:panewatch_down:timestamp or instance:panewatch_removed:group)
            unless on (job, instance, agent) (
              changes(panewatch_agent_history_read_timestamp_seconds[15m]) > 0
              unless on (job, instance, agent) ALERTS{alertname="AgentSpendHigh", alertstate="firing"}
            )
            or ALERTS{alertname="AgentSpendHigh", alertstate="firing"} and on (job, instance) instance:panewatch_down:timestamp
          ))
        for: 5m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.agent }} is spending fast"
          description: >-
            {{ range printf "agent:panewatch_dollars_per_hour:rate15m{job=%q,instance=%q,agent=%q} > 50" $labels.job $labels.instance $labels.agent | query -}}
            About ${{ printf "%.0f" .Value }} an hour at list prices, over the last 15 minutes.{{ else }}It was when it was last seen.{{ end }}
          command: *command
          runbook: docs/alerts.md#agentspendhigh

      # ---- The exporter. The first two inhibit a host's other alerts. So they begin only once an alert that was
      # already on its way out has ended, and they end before the others can.

      - alert: PanewatchDown
        expr: group by (job, instance) (last_over_time(instance:panewatch_down:timestamp{sleeps!="true"}[1s]))
        for: 3m
        keep_firing_for: 15s
        labels: {severity: critical}
        annotations:
          summary: panewatch on {{ $labels.instance }} is down
          description: It cannot be scraped, or has stopped sending. Its agents are not being watched.
          runbook: docs/alerts.md#panewatchdown

      - alert: PanewatchAsleep
        expr: group by (job, instance) (last_over_time(instance:panewatch_down:timestamp{sleeps="true"}[1s]))
        for: 3m
        labels: {severity: none}
        annotations:
          summary: "{{ $labels.instance }} is asleep"
          description: Reminders about its agents are held back until it wakes.
          runbook: docs/alerts.md#panewatchasleep

      - alert: TmuxUnreachable
        expr: |
          group by (job, instance) (
            (panewatch_tmux_up == 0 unless on (job, instance) panewatch_agent_server_lost or panewatch_tmux_server_up == 0 and on (job, instance) panewatch_stale == 1)
            unless on (job, instance) (instance:panewatch_down:timestamp or instance:panewatch_removed:group)
            or ALERTS{alertname="TmuxUnreachable", alertstate="firing"} and on (job, instance) instance:panewatch_down:timestamp
          )
        for: 2m
        keep_firing_for: 1m
        labels: {severity: warning}
        annotations:
          summary: panewatch on {{ $labels.instance }} cannot reach tmux
          description: >-
            {{ with printf "panewatch_tmux_server_up{job=%q,instance=%q} == 0" $labels.job $labels.instance | query -}}
            No answer from{{ range sortByLabel "socket" . }} {{ .Labels.socket }}{{ end }}.{{ else }}No tmux server answers.{{ end }}
          runbook: docs/alerts.md#tmuxunreachable

      - alert: PanewatchStale
        expr: |
          group by (job, instance) (
            panewatch_stale == 1 unless on (job, instance) (instance:panewatch_down:timestamp or instance:panewatch_removed:group)
            or ALERTS{alertname="PanewatchStale", alertstate="firing"} and on (job, instance) instance:panewatch_down:timestamp
          )
        for: 3m
        keep_firing_for: 30s
        labels: {severity: warning}
        annotations:
          summary: panewatch on {{ $labels.instance }} is serving old data
          description: Its polling has stalled. No new alert starts for an agent that it cannot see.
          runbook: docs/alerts.md#panewatchstale

  - name: panewatch-heartbeat
    interval: 5s
    rules:
      - alert: Watchdog
        expr: vector(1)
        for: 10s  # Prometheus takes 5 s to find Alertmanager, and would repeat a lost first alert only after a minute.
        labels: {severity: none}
        annotations:
          summary: Alerting works
          description: This always fires. Send it to a service that tells you when it stops.
          runbook: docs/alerts.md#watchdog
