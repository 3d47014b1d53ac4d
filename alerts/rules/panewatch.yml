# One group, because each rule reads what those above it recorded in the same evaluation. A rule that reads itself,
# a rule below it, or ALERTS, sees the previous evaluation. docs/alerts.md explains every alert.
groups:
  - name: panewatch
    interval: 15s
    rules:
      # ---- Which exporters can be believed

      # When each exporter was last scraped, well or not. One is known by its metrics, whatever its job is called.
      - record: instance:panewatch_scrape:timestamp
        expr: |
          max by (job, instance, sleeps) (timestamp(up) or timestamp(panewatch_build_info))
          and on (job, instance) (
            panewatch_build_info or up{job=~"(.+/)?panewatch"} or last_over_time(instance:panewatch_scrape:timestamp[1d])
          )

      # A remote writer that stops leaves its last samples to grow old. A target that is removed on purpose does not:
      # Prometheus ends its series at once.
      - record: instance:panewatch_silent:timestamp
        expr: instance:panewatch_scrape:timestamp <= time() - 90

      - record: instance:panewatch_down:timestamp
        expr: |
          (instance:panewatch_scrape:timestamp and on (job, instance) up == 0)
          or on (job, instance) (
            max_over_time(instance:panewatch_silent:timestamp[1d])
            >= on (job, instance) group_left ()
            max by (job, instance) (max_over_time(instance:panewatch_scrape:timestamp[1d]))
          )

      # One tmux server that hangs makes an exporter stale, but what it says of the others still holds.
      - record: instance:panewatch_blind:group
        expr: |
          group by (job, instance) (
            instance:panewatch_down:timestamp
            or (
              panewatch_stale == 1
              unless on (job, instance) (
                panewatch_tmux_server_up == 1
                and on (job, instance) idelta(panewatch_job_last_success_timestamp_seconds{job_name="poll"}[3m]) > 0
              )
            )
          )

      - record: agent:panewatch_server_hung:group
        expr: |
          group by (job, instance, agent) (
            (panewatch_agent_info or agent:panewatch_place:last_seen)
            and on (job, instance, socket) panewatch_tmux_server_up == 0
            and on (job, instance) panewatch_stale == 1
          )

      # ---- What is known of each agent: one series each, with its state and reason, whose value is when it was seen

      - record: agent:panewatch_state:live
        expr: |
          topk by (job, instance, agent) (1,
            max by (job, instance, agent, state, reason) (
              timestamp(panewatch_agent_state_reason)
              or on (job, instance, agent, state) (timestamp(panewatch_agent_state) and panewatch_agent_state == 1)
            )
          ) > time() - 90
          unless on (job, instance) instance:panewatch_blind:group
          unless on (job, instance, agent) agent:panewatch_server_hung:group

      # To lose sight of an agent is not to see it mended. A crash leaves the metrics after a day, or once seen.
      - record: agent:panewatch_state:remembered
        expr: |
          (
            (agent:panewatch_state:last_seen and on (job, instance) instance:panewatch_blind:group)
            or (agent:panewatch_state:last_seen and on (job, instance, agent) agent:panewatch_server_hung:group)
            or agent:panewatch_state:last_seen{reason="crashed"} > time() - 4 * 3600
          ) > time() - 12 * 3600
          unless on (job, instance, agent) agent:panewatch_state:live

      - record: agent:panewatch_state:last_seen
        expr: agent:panewatch_state:live or agent:panewatch_state:remembered

      - record: agent:panewatch_place:last_seen
        expr: |
          topk by (job, instance, agent) (1, max by (job, instance, agent, socket, pane) (timestamp(panewatch_agent_info)))
          or on (job, instance, agent)
          (agent:panewatch_place:last_seen and on (job, instance, agent) agent:panewatch_state:remembered)

      - record: agent:panewatch_own_open_tasks:last_seen
        expr: |
          max by (job, instance, agent) (
            panewatch_agent_tasks{status="open"} unless on (job, instance, agent) panewatch_agent_tasks_own == 0
          )
          or (agent:panewatch_own_open_tasks:last_seen and on (job, instance, agent) agent:panewatch_state:remembered)

      - record: agent:panewatch_limit_reset:last_seen
        expr: |
          (
            max by (job, instance, agent) (panewatch_agent_limit_reset_timestamp_seconds)
            or agent:panewatch_limit_reset:last_seen and on (job, instance, agent) agent:panewatch_state:remembered
          )
          and on (job, instance, agent) agent:panewatch_state:last_seen{reason="rate_limit"}

      # A picker that the person opened, a teammate whose dialog is its lead's, or a limit after which it goes on alone.
      - record: agent:panewatch_needs_nobody:group
        expr: |
          group by (job, instance, agent) (
            (agent:panewatch_state:live{state="waiting"} or agent:panewatch_state:live{reason="rate_limit"})
            and on (job, instance, agent) panewatch_agent_needs_person == 0
          )

      # Held up by a limit that has yet to reset. An agent that shows no reset time is taken to share its job's limit.
      - record: agent:panewatch_limited:group
        expr: |
          group by (job, instance, agent) (
            agent:panewatch_state:last_seen{reason="rate_limit"}
            and on (job) agent:panewatch_limit_reset:last_seen > time()
            unless on (job, instance, agent) agent:panewatch_limit_reset:last_seen <= time()
          )
          unless agent:panewatch_needs_nobody:group

      # An alert starts only for these: seen just now, give or take a missed scrape, and with nobody looking.
      # Once it fires it needs only the state, so that neither a glance nor an outage ends it.
      - record: agent:panewatch_unattended:group
        expr: |
          group by (job, instance, agent) (agent:panewatch_state:live or agent:panewatch_state:remembered > time() - 45)
          unless on (job, instance, agent) last_over_time(panewatch_agent_watched[2m]) == 1

      # It has worked since the previous evaluation, however briefly: so a dialog that it shows now is a new one.
      - record: agent:panewatch_moved_on:group
        expr: |
          group by (job, instance, agent) (
            sum by (job, instance, agent) (panewatch_agent_state_seconds_total{state=~"thinking|reading|working|testing"})
            > agent:panewatch_busy_seconds:sum + 0.1
          )

      - record: agent:panewatch_busy_seconds:sum
        expr: |
          sum by (job, instance, agent) (panewatch_agent_state_seconds_total{state=~"thinking|reading|working|testing"})

      - record: agent:panewatch_dollars_per_hour:rate15m
        expr: 3600 * sum by (job, instance, agent) (rate(panewatch_agent_cost_dollars_total[15m]))

      # ---- Pages about agents. Labels say only who; a label for why would restart the alert whenever it changed.

      - alert: AgentStuck
        expr: |
          group by (job, instance, agent) (agent:panewatch_state:last_seen{reason=~"unfinished|stalled|looping"})
          and on (job, instance, agent)
          (agent:panewatch_unattended:group or ALERTS{alertname="AgentStuck", alertstate="firing"})
        for: 1m
        keep_firing_for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.agent }} is stuck"
          description: >-
            {{ range printf "agent:panewatch_state:last_seen{job=%q,instance=%q,agent=%q}" $labels.job $labels.instance $labels.agent | query -}}
            {{ if eq .Labels.reason "unfinished" }}It stopped at the prompt with tasks still open.
            {{- else if eq .Labels.reason "stalled" }}It looks busy, but nothing has advanced.
            {{- else }}The same call keeps failing in the same way.{{ end }}{{ end }}
          reason: &reason >-
            {{ range printf "agent:panewatch_state:last_seen{job=%q,instance=%q,agent=%q}" $labels.job $labels.instance $labels.agent | query -}}
            {{ .Labels.reason }}{{ end }}
          # The socket's path is quoted for a shell, where it needs to be. Only a background session has no pane.
          command: &command >-
            {{ range printf "agent:panewatch_place:last_seen{job=%q,instance=%q,agent=%q}" $labels.job $labels.instance $labels.agent | query -}}
            {{ $socket := .Labels.socket -}}
            {{ if not .Labels.pane }}claude agents{{ else -}}
            {{ if match `[^\w@%+=:,./-]` $socket }}{{ $socket = reReplaceAll `'` `'"'"'` $socket | printf `'%s'` }}{{ end -}}
            sh -c '[ "${TMUX%,*,*}" -ef "$0" ] && c=switch-client || c=attach; tmux -S "$0" $c -t {{ .Labels.pane }}' {{ $socket }}
            {{- end }}{{ end }}
          runbook: docs/alerts.md#agentstuck

      # Each dialog is timed and announced by itself. The last clause outlasts keep_firing_for, which would otherwise
      # fold a dialog that opens just after an answer into the page that the person has already dealt with.
      - alert: AgentWaiting
        expr: |
          group by (job, instance, agent) (agent:panewatch_state:last_seen{state="waiting"})
          unless agent:panewatch_needs_nobody:group
          and on (job, instance, agent)
          (agent:panewatch_unattended:group or ALERTS{alertname="AgentWaiting", alertstate="firing"})
          unless (agent:panewatch_moved_on:group and on (job, instance, agent) ALERTS{alertname="AgentWaiting"})
          unless (
            max_over_time(agent:panewatch_moved_on:group[90s])
            and on (job, instance, agent) ALERTS{alertname="AgentWaiting", alertstate="firing"}
          )
        for: 2m
        keep_firing_for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.agent }} is waiting for you"
          description: >-
            {{ range printf "agent:panewatch_state:last_seen{job=%q,instance=%q,agent=%q}" $labels.job $labels.instance $labels.agent | query -}}
            {{ if eq .Labels.reason "permission" }}It asks permission to use a tool.
            {{- else if eq .Labels.reason "question" }}It asks a question.
            {{- else if eq .Labels.reason "plan" }}It has a plan to be approved.
            {{- else if eq .Labels.reason "trust" }}It asks whether to trust its folder.
            {{- else }}A dialog is open.{{ end }}{{ end }}
          reason: *reason
          command: *command
          runbook: docs/alerts.md#agentwaiting

      - alert: AgentError
        expr: |
          group by (job, instance, agent) (agent:panewatch_state:last_seen{state="error"})
          unless agent:panewatch_needs_nobody:group
          and on (job, instance, agent) (
            (agent:panewatch_unattended:group unless agent:panewatch_limited:group)
            or ALERTS{alertname="AgentError", alertstate="firing"}
          )
        for: 3m
        keep_firing_for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.agent }} is held up by an error"
          description: >-
            {{ $agent := printf "{job=%q,instance=%q,agent=%q}" $labels.job $labels.instance $labels.agent -}}
            {{ range print "agent:panewatch_state:last_seen" $agent | query -}}
            {{ if eq .Labels.reason "retrying" }}The API keeps failing, and it is still retrying.
            {{- else if eq .Labels.reason "auth" }}It is not logged in, or its key was refused.
            {{- else if eq .Labels.reason "billing" }}Its account is out of credit.
            {{- else if eq .Labels.reason "context" }}Its conversation is too long to go on.
            {{- else if eq .Labels.reason "output" }}Its last output is an error.
            {{- else if eq .Labels.reason "rate_limit" }}It hit a rate or usage limit.
            {{- range print "agent:panewatch_limit_reset:last_seen" $agent | query }}
            Tell it to continue after the reset, at {{ .Value | humanizeTimestamp | reReplaceAll `:\d\d(\.\d+)? \+0000` "" }}.{{ end }}
            {{- else }}The API failed, and it gave up.{{ end }}{{ end }}
          reason: *reason
          command: *command
          runbook: docs/alerts.md#agenterror

      # One alert for a whole job, because agents run into a shared limit one by one, minutes apart.
      - alert: UsageLimitReached
        expr: |
          count by (job) (agent:panewatch_limited:group)
          and on (job) (
            (agent:panewatch_limited:group and agent:panewatch_unattended:group)
            or ALERTS{alertname="UsageLimitReached", alertstate="firing"}
          )
        for: 1m
        keep_firing_for: 1m
        labels:
          severity: critical
        annotations:
          summary: A usage limit has stopped {{ $value }} agent{{ if gt $value 1.0 }}s{{ end }}
          description: >-
            {{ range printf "min(agent:panewatch_limit_reset:last_seen{job=%q} > time())" $labels.job | query -}}
            It resets at {{ .Value | humanizeTimestamp | reReplaceAll `:\d\d(\.\d+)? \+0000` "" }}.{{ end }}
          reason: rate_limit
          runbook: docs/alerts.md#usagelimitreached

      # A crash that the person has seen or dismissed is a need no more. One server's death is one alert, with no agent.
      - alert: AgentCrashed
        expr: |
          (
            group by (job, instance, agent) (agent:panewatch_state:last_seen{reason="crashed"})
            and on (job, instance, agent)
            (agent:panewatch_unattended:group or ALERTS{alertname="AgentCrashed", alertstate="firing"})
            unless on (job, instance, agent) panewatch_agent_server_lost
            unless on (job, instance, agent) (
              panewatch_agent_need_seconds_total
              unless on (job, instance, agent) panewatch_agent_need_since_timestamp_seconds
            )
          )
          or group by (job, instance) (
            (panewatch_agent_server_lost and on (job, instance, agent) panewatch_agent_need_since_timestamp_seconds)
            or (
              ALERTS{alertname="AgentCrashed", alertstate="firing", agent=""}
              and on (job, instance) instance:panewatch_blind:group
            )
          )
        for: 1m
        keep_firing_for: 1m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ if $labels.agent }}{{ $labels.agent }} has crashed
            {{- else }}A tmux server on {{ $labels.instance }} has died{{ end }}
          description: >-
            {{ if $labels.agent }}Its client ended without shutting down.
            {{- else }}Agents were at work in it. `panewatch needs` names them.{{ end }}
          reason: crashed
          command: *command
          runbook: docs/alerts.md#agentcrashed

      # ---- Notices about agents. They end before a page can begin: see the inhibition rules in alertmanager.yml.

      - alert: AgentIdle
        expr: |
          group by (job, instance, agent) (agent:panewatch_state:last_seen{state="stuck", reason=~"idle|asked|blocked"})
          and on (job, instance, agent)
          (agent:panewatch_unattended:group or ALERTS{alertname="AgentIdle", alertstate="firing"})
        for: 1m
        keep_firing_for: 30s
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.agent }} is idle"
          description: >-
            {{ range printf "agent:panewatch_state:last_seen{job=%q,instance=%q,agent=%q}" $labels.job $labels.instance $labels.agent | query -}}
            {{ if eq .Labels.reason "asked" }}Its last answer ends in a question.
            {{- else if eq .Labels.reason "blocked" }}It says that it cannot go on.
            {{- else }}It is at the prompt, with nothing known to be open.{{ end }}{{ end }}
          reason: *reason
          command: *command
          runbook: docs/alerts.md#agentidle

      - alert: AgentComplete
        expr: |
          group by (job, instance, agent) (agent:panewatch_state:last_seen{state="complete"})
          and on (job, instance, agent)
          (agent:panewatch_unattended:group or ALERTS{alertname="AgentComplete", alertstate="firing"})
          unless agent:panewatch_own_open_tasks:last_seen > 0
        for: 30s
        keep_firing_for: 30s
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.agent }} has finished"
          description: Its turn ended with the work said to be done.
          command: *command
          runbook: docs/alerts.md#agentcomplete

      # It waits longer than a task list takes to be read again.
      - alert: AgentCompleteWithOpenTasks
        expr: |
          agent:panewatch_own_open_tasks:last_seen > 0
          and on (job, instance, agent) agent:panewatch_state:last_seen{state="complete"}
          and on (job, instance, agent)
          (agent:panewatch_unattended:group or ALERTS{alertname="AgentCompleteWithOpenTasks", alertstate="firing"})
        for: 1m
        keep_firing_for: 30s
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.agent }} says it has finished, but has not ticked every task"
          description: Its list has {{ $value }} open task{{ if gt $value 1.0 }}s{{ end }}.
          command: *command
          runbook: docs/alerts.md#agentcompletewithopentasks

      - alert: AgentUnknown
        expr: |
          group by (job, instance, agent) (agent:panewatch_state:last_seen{state="unknown"})
          and on (job, instance, agent)
          (agent:panewatch_unattended:group or ALERTS{alertname="AgentUnknown", alertstate="firing"})
        for: 5m
        keep_firing_for: 30s
        labels:
          severity: warning
        annotations:
          summary: panewatch cannot tell what {{ $labels.agent }} is doing
          description: Nothing that it shows or writes is recognised, so a dialog would be missed.
          command: *command
          runbook: docs/alerts.md#agentunknown

      # A resumed conversation adds its whole cost at once, which is not spending.
      - alert: AgentSpendHigh
        expr: |
          (
            agent:panewatch_dollars_per_hour:rate15m > 50
            unless on (job, instance) instance:panewatch_down:timestamp
            unless on (job, instance, agent) (
              changes(panewatch_agent_history_read_timestamp_seconds[15m]) > 0
              unless on (job, instance, agent) ALERTS{alertname="AgentSpendHigh", alertstate="firing"}
            )
          )
          or (
            0 * group by (job, instance, agent) (ALERTS{alertname="AgentSpendHigh", alertstate="firing"})
            and on (job, instance) instance:panewatch_down:timestamp
          )
        for: 5m
        keep_firing_for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.agent }} is spending fast"
          description: >-
            {{ if $value }}About ${{ printf "%.0f" $value }} an hour at list prices, over the last 15 minutes.
            {{- else }}It was when it was last seen.{{ end }}
          command: *command
          runbook: docs/alerts.md#agentspendhigh

      # ---- The exporter. The first two inhibit a host's other alerts. So they begin only once an alert that was
      # already on its way out has ended, and they end before the others can.

      - alert: PanewatchDown
        expr: group by (job, instance) (instance:panewatch_down:timestamp{sleeps!="true"})
        for: 3m
        keep_firing_for: 15s
        labels:
          severity: critical
        annotations:
          summary: panewatch on {{ $labels.instance }} is down
          description: It cannot be scraped, or has stopped sending. Its agents are not being watched.
          runbook: docs/alerts.md#panewatchdown

      - alert: PanewatchAsleep
        expr: group by (job, instance) (instance:panewatch_down:timestamp{sleeps="true"})
        for: 3m
        labels:
          severity: none
        annotations:
          summary: "{{ $labels.instance }} is asleep"
          description: Reminders about its agents are held back until it wakes.
          runbook: docs/alerts.md#panewatchasleep

      - alert: TmuxUnreachable
        expr: |
          group by (job, instance) (
            (
              (
                (panewatch_tmux_up == 0 unless on (job, instance) panewatch_agent_server_lost)
                or (panewatch_tmux_server_up == 0 and on (job, instance) panewatch_stale == 1)
              )
              unless on (job, instance) instance:panewatch_down:timestamp
            )
            or ALERTS{alertname="TmuxUnreachable", alertstate="firing"} and on (job, instance) instance:panewatch_down:timestamp
          )
        for: 2m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          summary: panewatch on {{ $labels.instance }} cannot reach tmux
          description: >-
            {{ with printf "panewatch_tmux_server_up{job=%q,instance=%q} == 0" $labels.job $labels.instance | query -}}
            No answer from{{ range sortByLabel "socket" . }} {{ .Labels.socket }}{{ end }}.
            {{- else }}No tmux server answers.{{ end }}
          runbook: docs/alerts.md#tmuxunreachable

      - alert: PanewatchStale
        expr: |
          group by (job, instance) (
            (panewatch_stale == 1 unless on (job, instance) instance:panewatch_down:timestamp)
            or ALERTS{alertname="PanewatchStale", alertstate="firing"} and on (job, instance) instance:panewatch_down:timestamp
          )
        for: 3m
        keep_firing_for: 30s
        labels:
          severity: warning
        annotations:
          summary: panewatch on {{ $labels.instance }} is serving old data
          description: Its polling has stalled. No new alert starts for an agent that it cannot see.
          runbook: docs/alerts.md#panewatchstale

      - alert: Watchdog
        expr: vector(1)
        labels:
          severity: none
        annotations:
          summary: Alerting works
          description: This always fires. Send it to a service that tells you when it stops.
          runbook: docs/alerts.md#watchdog
