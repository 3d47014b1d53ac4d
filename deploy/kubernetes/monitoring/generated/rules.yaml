# Made by `make manifests`. Edit alerts/rules or dashboards/json instead.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: panewatch
spec:
  groups:
  - name: panewatch
    interval: 15s
    rules:
    - record: instance:panewatch_scrape:timestamp
      expr: |
        max by (job, instance, sleeps) (timestamp(up) or on (job, instance) timestamp(panewatch_build_info))
        and on (job, instance)
        (panewatch_build_info or up{job=~"(.+/)?panewatch"} or last_over_time(instance:panewatch_scrape:timestamp[1d]))
    - record: instance:panewatch_silent:timestamp
      expr: instance:panewatch_scrape:timestamp <= time() - 90
    - record: instance:panewatch_down:timestamp
      expr: |
        (
          instance:panewatch_scrape:timestamp and on (job, instance) up == 0
          or on (job, instance) max_over_time(instance:panewatch_silent:timestamp[1d])
          >= on (job, instance) group_left () max by (job, instance) (max_over_time(instance:panewatch_scrape:timestamp[1d]))
        ) unless on (job, instance) last_over_time(instance:panewatch_removed:group[30s])
    - record: agent:panewatch_state:as_need
      expr: |
        label_replace(label_replace(
          label_replace(timestamp(panewatch_agent_state_reason{state!="idle"}), "kind", "$1", "reason", "(.*)")
          or timestamp(panewatch_agent_state{state=~"unknown|complete"}) and panewatch_agent_state == 1,
        "kind", "$1", "state", "(error|unknown|complete)"), "kind", "limit", "reason", "rate_limit")
        * on (job, instance, agent) group_left (since)
        count_values without () ("since", max by (job, instance, agent) (panewatch_agent_state_since_timestamp_seconds))
        unless on (job, instance, agent, state) min_over_time(panewatch_agent_state{state="error"}[140s]) == 0
    - record: agent:panewatch_need:live
      expr: |
        max by (job, instance, agent, kind, since) (
          timestamp(panewatch_agent_need_since_timestamp_seconds) * on (job, instance, agent, kind) group_left (since)
          count_values without () ("since", max by (job, instance, agent, kind) (panewatch_agent_need_since_timestamp_seconds))
          or on (job, instance, agent) agent:panewatch_state:as_need{kind=~"idle|unknown"}
          or agent:panewatch_state:as_need unless on (job, instance, agent) panewatch_agent_needs_person
        )
    - record: agent:panewatch_details:group
      expr: |
        group by (job, instance, agent, socket, pane, url, need, reason, server_lost, open_tasks) (
          topk by (job, instance, agent) (1, label_replace(timestamp(panewatch_agent_info), "pane", "none", "pane", ""))
          + on (job, instance) group_left (url)
            topk by (job, instance) (1, timestamp(panewatch_page_info) or -panewatch_agent_info)
          + on (job, instance, agent) group_left (need)
            topk by (job, instance, agent) (1, timestamp(panewatch_agent_need_info) or -panewatch_agent_info)
          + on (job, instance, agent) group_left (reason)
            topk by (job, instance, agent) (1, timestamp(panewatch_agent_state_reason) or -panewatch_agent_info)
          + on (job, instance, agent) group_left (server_lost) topk by (job, instance, agent) (1,
            count_values without () ("server_lost", panewatch_agent_server_lost) or -panewatch_agent_info)
          + on (job, instance, agent) group_left (open_tasks) topk by (job, instance, agent) (1,
            count_values without () ("open_tasks", panewatch_agent_tasks{status="open"} > 0)
            unless on (job, instance, agent) panewatch_agent_tasks_own == 0 or -panewatch_agent_info)
        )
    - record: agent:panewatch_out_of_sight:group
      expr: |
        group by (job, instance, agent) (agent:panewatch_need:live or agent:panewatch_need:last_seen)
        and on (job, instance) (last_over_time(instance:panewatch_down:timestamp[1ms]) or panewatch_stale == 1)
        unless on (job, instance, agent) (
          panewatch_agent_info unless on (job, instance, socket) panewatch_tmux_server_up == 0
          and on (job, instance) idelta(panewatch_job_last_success_timestamp_seconds{job_name="poll"}[3m]) > 0
          unless on (job, instance) last_over_time(instance:panewatch_down:timestamp[1ms])
        )
    - record: agent:panewatch_need:last_seen
      expr: |
        topk by (job, instance, agent) (1,
          (
            agent:panewatch_need:live * on (job, instance, agent) group_left (socket, pane, url, need, reason, server_lost, open_tasks)
            last_over_time(agent:panewatch_details:group[1ms]) or on (job, instance, agent) agent:panewatch_need:live
          ) > on (job, instance) group_left ()
          max by (job, instance) (instance:panewatch_scrape:timestamp or agent:panewatch_need:live) - 20
          unless on (job, instance, agent) last_over_time(agent:panewatch_out_of_sight:group[1ms])
          or agent:panewatch_need:last_seen > time() - 12 * 3600
          and on (job, instance, agent) last_over_time(agent:panewatch_out_of_sight:group[1ms])
        ) unless on (job, instance) last_over_time(instance:panewatch_removed:group[30s])
    - record: agent:panewatch_need:due
      expr: |
        last_over_time(agent:panewatch_need:last_seen[1ms]) and (
          agent:panewatch_need:last_seen unless on (job, instance, agent) last_over_time(panewatch_agent_watched[2m]) == 1
          unless (agent:panewatch_need:last_seen <= time() - 45 and on (job, instance, agent) agent:panewatch_out_of_sight:group)
          or agent:panewatch_need:last_seen and on (job, instance, agent, since) ALERTS{alertstate="firing"}
          or agent:panewatch_need:last_seen{kind="limit"} and on (job) ALERTS{alertname="UsageLimitReached", alertstate="firing"}
          or agent:panewatch_need:last_seen{server_lost="1"}
          and on (job, instance) ALERTS{alertname="AgentCrashed", alertstate="firing", agent=""}
        )
    - alert: AgentWaiting
      expr: last_over_time(agent:panewatch_need:due{kind=~"permission|question|plan|trust|dialog|asked"}[1ms])
      for: 2m
      keep_firing_for: 1m
      labels:
        severity: critical
        kind: ''
        reason: ''
        need: ''
        url: ''
        socket: ''
        pane: ''
        server_lost: ''
        open_tasks: ''
      annotations:
        summary: '{{ $labels.agent }} is waiting for you'
        description: '{{ if eq $labels.kind "permission" }}It asks permission to use a tool. {{- else if eq $labels.kind "question"
          }}It asks a question. {{- else if eq $labels.kind "plan" }}It has a plan to be approved. {{- else if eq $labels.kind
          "trust" }}It asks whether to trust its folder. {{- else if eq $labels.kind "asked" }}Its last answer ends in a question.
          {{- else }}A dialog is open.{{ end }}'
        kind: '{{ $labels.kind }}'
        reason: '{{ $labels.reason }}'
        need: '{{ $labels.need }}'
        url: '{{ if and $labels.url $labels.need }}{{ $labels.url }}/?need={{ urlquery $labels.need }}{{ end }}'
        command: '{{ $socket := $labels.socket }}{{ if eq $labels.pane "none" }}claude agents{{ else if $labels.pane -}} {{
          if match `[^\w@%+=:,./-]` $socket }}{{ $socket = reReplaceAll `''` `''"''"''` $socket | printf `''%s''` }}{{ end
          -}} sh -c ''[ "${TMUX%,*,*}" -ef "$0" ] && c=switch-client || c=attach; tmux -S "$0" $c -t {{ $labels.pane }}''
          {{ $socket }} {{- end }}'
        runbook: docs/alerts.md#agentwaiting
    - alert: AgentStuck
      expr: last_over_time(agent:panewatch_need:due{kind=~"blocked|unfinished|stalled|looping"}[1ms])
      for: 1m
      keep_firing_for: 1m
      labels:
        severity: critical
        kind: ''
        reason: ''
        need: ''
        url: ''
        socket: ''
        pane: ''
        server_lost: ''
        open_tasks: ''
      annotations:
        summary: '{{ $labels.agent }} is stuck'
        description: '{{ if eq $labels.kind "blocked" }}It says that it cannot go on. {{- else if eq $labels.kind "unfinished"
          }}It stopped at the prompt with tasks still open. {{- else if eq $labels.kind "stalled" }}It looks busy, but nothing
          has advanced. {{- else }}The same call keeps failing in the same way.{{ end }}'
        kind: '{{ $labels.kind }}'
        reason: '{{ $labels.reason }}'
        need: '{{ $labels.need }}'
        url: '{{ if and $labels.url $labels.need }}{{ $labels.url }}/?need={{ urlquery $labels.need }}{{ end }}'
        command: '{{ $socket := $labels.socket }}{{ if eq $labels.pane "none" }}claude agents{{ else if $labels.pane -}} {{
          if match `[^\w@%+=:,./-]` $socket }}{{ $socket = reReplaceAll `''` `''"''"''` $socket | printf `''%s''` }}{{ end
          -}} sh -c ''[ "${TMUX%,*,*}" -ef "$0" ] && c=switch-client || c=attach; tmux -S "$0" $c -t {{ $labels.pane }}''
          {{ $socket }} {{- end }}'
        runbook: docs/alerts.md#agentstuck
    - record: agent:panewatch_limit_reset:last_seen
      expr: |
        (max by (job, instance, agent) (panewatch_agent_limit_reset_timestamp_seconds) or agent:panewatch_limit_reset:last_seen)
        and on (job, instance, agent) agent:panewatch_need:last_seen{kind="limit"}
    - record: agent:panewatch_limited:group
      expr: |
        last_over_time(agent:panewatch_need:due{kind="limit"}[1ms]) and on (job) agent:panewatch_limit_reset:last_seen > time()
        unless on (job, instance, agent) agent:panewatch_limit_reset:last_seen <= time()
        unless on (job, instance, agent, since) ALERTS{alertname="AgentError", alertstate="firing"}
    - record: job:panewatch_limited:since
      expr: |
        job:panewatch_limited:since and on (job) agent:panewatch_limited:group or min by (job) (
          (panewatch_agent_need_since_timestamp_seconds or panewatch_agent_state_since_timestamp_seconds)
          and on (job, instance, agent) agent:panewatch_limited:group)
    - alert: UsageLimitReached
      expr: |
        count by (job) (last_over_time(agent:panewatch_limited:group[1ms]))
        * on (job) group_left (since) count_values without () ("since", job:panewatch_limited:since)
        * on (job) group_left (reset) count_values by (job) ("reset", min by (job) (agent:panewatch_limit_reset:last_seen > time()))
      for: 1m
      keep_firing_for: 1m
      labels:
        severity: critical
        reset: ''
      annotations:
        summary: A usage limit has stopped {{ $value }} agent{{ if gt $value 1.0 }}s{{ end }}
        description: It resets at {{ $labels.reset | humanizeTimestamp | reReplaceAll `:\d\d(\.\d+)? \+0000` "" }}.
        reset_timestamp: '{{ $labels.reset | reReplaceAll `\..*` "" }}'
        agents: '{{ $value }}'
        kind: limit
        reason: rate_limit
        runbook: docs/alerts.md#usagelimitreached
    - alert: AgentError
      expr: |
        last_over_time(agent:panewatch_need:due{kind=~"error|limit"}[1ms])
        unless on (job, instance, agent, since) last_over_time(agent:panewatch_limited:group[140s])
      for: 45s
      keep_firing_for: 1m
      labels:
        severity: critical
        kind: ''
        reason: ''
        need: ''
        url: ''
        socket: ''
        pane: ''
        server_lost: ''
        open_tasks: ''
      annotations:
        summary: '{{ $labels.agent }} is held up by an error'
        description: '{{ if eq $labels.kind "limit" }}It hit a rate or usage limit. Tell it to continue. {{- else if eq $labels.reason
          "retrying" }}The API keeps failing, and it is still retrying. {{- else if eq $labels.reason "auth" }}It is not logged
          in, or its key was refused. {{- else if eq $labels.reason "billing" }}Its account is out of credit. {{- else if
          eq $labels.reason "context" }}Its conversation is too long to go on. {{- else if eq $labels.reason "output" }}Its
          last output is an error. {{- else }}The API failed, and it gave up.{{ end }}'
        kind: '{{ $labels.kind }}'
        reason: '{{ $labels.reason }}'
        need: '{{ $labels.need }}'
        url: '{{ if and $labels.url $labels.need }}{{ $labels.url }}/?need={{ urlquery $labels.need }}{{ end }}'
        command: '{{ $socket := $labels.socket }}{{ if eq $labels.pane "none" }}claude agents{{ else if $labels.pane -}} {{
          if match `[^\w@%+=:,./-]` $socket }}{{ $socket = reReplaceAll `''` `''"''"''` $socket | printf `''%s''` }}{{ end
          -}} sh -c ''[ "${TMUX%,*,*}" -ef "$0" ] && c=switch-client || c=attach; tmux -S "$0" $c -t {{ $labels.pane }}''
          {{ $socket }} {{- end }}'
        runbook: docs/alerts.md#agenterror
    - record: agent:panewatch_crash_burst:timestamp
      expr: |
        last_over_time(agent:panewatch_crash_burst:timestamp[1d]) and on (job, instance, agent, since) agent:panewatch_need:due
        or 0 * group by (job, instance, agent, since) (last_over_time(agent:panewatch_need:due{kind="crashed"}[1ms]))
        + on () group_left () (max(agent:panewatch_crash_burst:timestamp > time() - 40) or floor(vector(time())))
    - record: agent:panewatch_crash:due
      expr: |
        last_over_time(agent:panewatch_need:due{kind="crashed"}[1ms]) * on (job, instance, agent, since) group_left (burst)
        count_values without () ("burst", agent:panewatch_crash_burst:timestamp <= time() - 40)
    - alert: AgentCrashed
      expr: |
        last_over_time(agent:panewatch_crash:due{server_lost=""}[1ms])
        or count by (job, instance, burst) (last_over_time(agent:panewatch_crash:due{server_lost="1"}[1ms]))
      for: 15s
      keep_firing_for: 1m
      labels:
        severity: critical
        kind: ''
        reason: ''
        need: ''
        url: ''
        socket: ''
        pane: ''
        server_lost: ''
        open_tasks: ''
      annotations:
        summary: '{{ with $labels.agent }}{{ . }} has crashed{{ else }}A tmux server on {{ $labels.instance }} has died{{
          end }}'
        description: '{{ if $labels.agent }}Its client ended without shutting down. {{- else }}Agents were at work in it.
          `panewatch needs` names them.{{ end }}'
        kind: crashed
        reason: crashed
        need: '{{ $labels.need }}'
        url: '{{ if and $labels.url $labels.need }}{{ $labels.url }}/?need={{ urlquery $labels.need }}{{ end }}'
        command: '{{ $socket := $labels.socket }}{{ if eq $labels.pane "none" }}claude agents{{ else if $labels.pane -}} {{
          if match `[^\w@%+=:,./-]` $socket }}{{ $socket = reReplaceAll `''` `''"''"''` $socket | printf `''%s''` }}{{ end
          -}} sh -c ''[ "${TMUX%,*,*}" -ef "$0" ] && c=switch-client || c=attach; tmux -S "$0" $c -t {{ $labels.pane }}''
          {{ $socket }} {{- end }}'
        runbook: docs/alerts.md#agentcrashed
        agents: '{{ if not $labels.agent }}{{ $value }}{{ end }}'
    - alert: AgentComplete
      expr: last_over_time(agent:panewatch_need:due{kind=~"review|complete", open_tasks=""}[1ms])
      for: 30s
      keep_firing_for: 30s
      labels:
        severity: info
        kind: ''
        reason: ''
        need: ''
        url: ''
        socket: ''
        pane: ''
        server_lost: ''
        open_tasks: ''
      annotations:
        summary: '{{ $labels.agent }} has finished'
        description: Its turn ended with the work said to be done.
        kind: '{{ $labels.kind }}'
        reason: '{{ $labels.reason }}'
        need: '{{ $labels.need }}'
        url: '{{ if and $labels.url $labels.need }}{{ $labels.url }}/?need={{ urlquery $labels.need }}{{ end }}'
        command: '{{ $socket := $labels.socket }}{{ if eq $labels.pane "none" }}claude agents{{ else if $labels.pane -}} {{
          if match `[^\w@%+=:,./-]` $socket }}{{ $socket = reReplaceAll `''` `''"''"''` $socket | printf `''%s''` }}{{ end
          -}} sh -c ''[ "${TMUX%,*,*}" -ef "$0" ] && c=switch-client || c=attach; tmux -S "$0" $c -t {{ $labels.pane }}''
          {{ $socket }} {{- end }}'
        runbook: docs/alerts.md#agentcomplete
    - alert: AgentCompleteWithOpenTasks
      expr: last_over_time(agent:panewatch_need:due{kind=~"review|complete", open_tasks!=""}[1ms])
      for: 1m
      keep_firing_for: 30s
      labels:
        severity: warning
        kind: ''
        reason: ''
        need: ''
        url: ''
        socket: ''
        pane: ''
        server_lost: ''
        open_tasks: ''
      annotations:
        summary: '{{ $labels.agent }} says it has finished, but has not ticked every task'
        description: Its list has {{ $labels.open_tasks }} open task{{ if ne $labels.open_tasks "1" }}s{{ end }}.
        kind: '{{ $labels.kind }}'
        reason: '{{ $labels.reason }}'
        need: '{{ $labels.need }}'
        url: '{{ if and $labels.url $labels.need }}{{ $labels.url }}/?need={{ urlquery $labels.need }}{{ end }}'
        command: '{{ $socket := $labels.socket }}{{ if eq $labels.pane "none" }}claude agents{{ else if $labels.pane -}} {{
          if match `[^\w@%+=:,./-]` $socket }}{{ $socket = reReplaceAll `''` `''"''"''` $socket | printf `''%s''` }}{{ end
          -}} sh -c ''[ "${TMUX%,*,*}" -ef "$0" ] && c=switch-client || c=attach; tmux -S "$0" $c -t {{ $labels.pane }}''
          {{ $socket }} {{- end }}'
        runbook: docs/alerts.md#agentcompletewithopentasks
    - alert: AgentIdle
      expr: last_over_time(agent:panewatch_need:due{kind="idle"}[1ms])
      for: 1m
      keep_firing_for: 30s
      labels:
        severity: info
        kind: ''
        reason: ''
        need: ''
        url: ''
        socket: ''
        pane: ''
        server_lost: ''
        open_tasks: ''
      annotations:
        summary: '{{ $labels.agent }} is idle'
        description: It is at the prompt, with nothing known to be open.
        reason: idle
        command: '{{ $socket := $labels.socket }}{{ if eq $labels.pane "none" }}claude agents{{ else if $labels.pane -}} {{
          if match `[^\w@%+=:,./-]` $socket }}{{ $socket = reReplaceAll `''` `''"''"''` $socket | printf `''%s''` }}{{ end
          -}} sh -c ''[ "${TMUX%,*,*}" -ef "$0" ] && c=switch-client || c=attach; tmux -S "$0" $c -t {{ $labels.pane }}''
          {{ $socket }} {{- end }}'
        runbook: docs/alerts.md#agentidle
    - alert: AgentUnknown
      expr: last_over_time(agent:panewatch_need:due{kind="unknown"}[1ms])
      for: 5m
      keep_firing_for: 30s
      labels:
        severity: warning
        kind: ''
        reason: ''
        need: ''
        url: ''
        socket: ''
        pane: ''
        server_lost: ''
        open_tasks: ''
      annotations:
        summary: panewatch cannot tell what {{ $labels.agent }} is doing
        description: Nothing that it shows or writes is recognised, so a dialog would be missed.
        command: '{{ $socket := $labels.socket }}{{ if eq $labels.pane "none" }}claude agents{{ else if $labels.pane -}} {{
          if match `[^\w@%+=:,./-]` $socket }}{{ $socket = reReplaceAll `''` `''"''"''` $socket | printf `''%s''` }}{{ end
          -}} sh -c ''[ "${TMUX%,*,*}" -ef "$0" ] && c=switch-client || c=attach; tmux -S "$0" $c -t {{ $labels.pane }}''
          {{ $socket }} {{- end }}'
        runbook: docs/alerts.md#agentunknown
    - record: agent:panewatch_dollars_per_hour:rate15m
      expr: 3600 * sum by (job, instance, agent) (rate(panewatch_agent_cost_dollars_total[15m]))
    - alert: AgentSpendHigh
      expr: |
        (agent:panewatch_dollars_per_hour:rate15m > 50 unless on (job, instance) instance:panewatch_down:timestamp)
        * on (job, instance, agent) group_left (socket, pane) last_over_time(agent:panewatch_details:group[1ms])
        unless on (job, instance, agent) (
          changes(panewatch_agent_history_read_timestamp_seconds[15m]) > 0
          unless on (job, instance, agent) ALERTS{alertname="AgentSpendHigh", alertstate="firing"})
        or on (job, instance, agent) 0 * group by (job, instance, agent) (ALERTS{alertname="AgentSpendHigh", alertstate="firing"})
        and on (job, instance) instance:panewatch_down:timestamp
      for: 5m
      keep_firing_for: 5m
      labels:
        severity: warning
        kind: ''
        reason: ''
        need: ''
        url: ''
        socket: ''
        pane: ''
        server_lost: ''
        open_tasks: ''
      annotations:
        summary: '{{ $labels.agent }} is spending fast'
        description: '{{ if $value }}About ${{ printf "%.0f" $value }} an hour at list prices, over the last 15 minutes. {{-
          else }}It was when it was last seen.{{ end }}'
        command: '{{ $socket := $labels.socket }}{{ if eq $labels.pane "none" }}claude agents{{ else if $labels.pane -}} {{
          if match `[^\w@%+=:,./-]` $socket }}{{ $socket = reReplaceAll `''` `''"''"''` $socket | printf `''%s''` }}{{ end
          -}} sh -c ''[ "${TMUX%,*,*}" -ef "$0" ] && c=switch-client || c=attach; tmux -S "$0" $c -t {{ $labels.pane }}''
          {{ $socket }} {{- end }}'
        runbook: docs/alerts.md#agentspendhigh
    - record: account:panewatch_limit_reset:timestamp
      expr: max by (job, instance, kind, account, window) (floor(panewatch_usage_limit_reset_timestamp_seconds)) > time()
    - record: account:panewatch_limit_forecast:until
      expr: |
        account:panewatch_limit_reset:timestamp
        and on (job, instance, kind, account, window) panewatch_usage_limit_forecast_timestamp_seconds
        unless abs(account:panewatch_limit_reset:timestamp - last_over_time(account:panewatch_limit_forecast:until[7d])) < 3600
        or last_over_time(account:panewatch_limit_forecast:until[7d]) > time()
        unless abs(account:panewatch_limit_reset:timestamp - last_over_time(account:panewatch_limit_forecast:until[7d])) >= 3600
        or 0 * (last_over_time(account:panewatch_limit_forecast:until[7d]) > time())
    - record: instance:panewatch_over_budget:until
      expr: |
        max by (job, instance) (
          panewatch_usage_today_end_timestamp_seconds > time()
          and panewatch_usage_today_cost_dollars > panewatch_usage_daily_budget_dollars
        ) or last_over_time(instance:panewatch_over_budget:until[1d]) > time()
    - record: instance:panewatch_target:group
      expr: |
        group by (job, instance) (instance:panewatch_scrape:timestamp or instance:panewatch_down:timestamp)
        unless on (job, instance) last_over_time(instance:panewatch_removed:group[30s])
    - alert: UsageLimitForecast
      expr: |
        count_values without () ("until", last_over_time(account:panewatch_limit_forecast:until[1ms]) > 0)
        and on (job, instance) instance:panewatch_target:group
      labels:
        severity: warning
      annotations:
        summary: The {{ $labels.window | reReplaceAll "five_hour" "5-hour" | reReplaceAll "seven_day" "weekly" | reReplaceAll
          "_minutes" "-minute" }} limit of {{ $labels.kind }}{{ if ne $labels.account "default" }} ({{ $labels.account }}){{
          end }} will run out before it resets
        description: '{{ $of := printf "{job=%q,instance=%q,kind=%q,account=%q,window=%q}" $labels.job $labels.instance $labels.kind
          $labels.account $labels.window -}} {{ with print "panewatch_usage_limit_forecast_timestamp_seconds" $of | query
          -}} At the present rate it runs out at {{ first . | value | humanizeTimestamp | reReplaceAll `:\d\d(\.\d+)? \+0000`
          "" }}. {{- else }}That was the forecast, and there is none at present.{{ end }} It {{ with printf "floor(1e-6 +
          100 * panewatch_usage_limit_ratio%s)" $of | query }}is {{ first . | value }}% used, and {{ end -}} resets at {{
          $labels.until | humanizeTimestamp | reReplaceAll `:\d\d \+0000` "" }}.'
        forecast_timestamp: '{{ $of := printf "{job=%q,instance=%q,kind=%q,account=%q,window=%q}" $labels.job $labels.instance
          $labels.kind $labels.account $labels.window -}} {{ with printf "floor(panewatch_usage_limit_forecast_timestamp_seconds%s)"
          $of | query }}{{ first . | value | printf "%.0f" }}{{ end }}'
        runbook: docs/alerts.md#usagelimitforecast
    - alert: DailyBudgetExceeded
      expr: |
        count_values without () ("until", last_over_time(instance:panewatch_over_budget:until[1ms]))
        and on (job, instance) instance:panewatch_target:group
      labels:
        severity: warning
      annotations:
        summary: The daily budget on {{ $labels.instance }} is spent
        description: '{{ $of := printf "{job=%q,instance=%q}" $labels.job $labels.instance -}} {{ with print "panewatch_usage_today_cost_dollars"
          $of | query -}} Today''s conversations have cost ${{ first . | value | printf "%.2f" }} at list prices. {{- else
          }}Today''s cost is not known at present.{{ end }} {{- with print "panewatch_usage_daily_budget_dollars" $of | query
          }} The budget is ${{ first . | value | printf "%.2f" }}.{{ end }}'
        runbook: docs/alerts.md#dailybudgetexceeded
    - alert: PanewatchDown
      expr: group by (job, instance) (last_over_time(instance:panewatch_down:timestamp{sleeps!="true"}[1ms]))
      for: 3m
      keep_firing_for: 15s
      labels:
        severity: critical
      annotations:
        summary: panewatch on {{ $labels.instance }} is down
        description: It cannot be scraped, or has stopped sending. Its agents are not being watched.
        runbook: docs/alerts.md#panewatchdown
    - alert: PanewatchAsleep
      expr: group by (job, instance) (last_over_time(instance:panewatch_down:timestamp{sleeps="true"}[1ms]))
      for: 3m
      labels:
        severity: none
      annotations:
        summary: '{{ $labels.instance }} is asleep'
        description: Reminders about its agents are held back until it wakes.
        runbook: docs/alerts.md#panewatchasleep
    - alert: TmuxUnreachable
      expr: |
        group by (job, instance) (
          (panewatch_tmux_up == 0 unless on (job, instance) panewatch_agent_server_lost
            unless on (job, instance) (panewatch_server_up unless on (job, instance) panewatch_tmux_server_up)
            or panewatch_tmux_server_up == 0 and on (job, instance) panewatch_stale == 1)
          unless on (job, instance) (instance:panewatch_down:timestamp or instance:panewatch_removed:group)
          or ALERTS{alertname="TmuxUnreachable", alertstate="firing"} and on (job, instance) instance:panewatch_down:timestamp
        )
      for: 2m
      keep_firing_for: 1m
      labels:
        severity: warning
      annotations:
        summary: panewatch on {{ $labels.instance }} cannot reach tmux
        description: '{{ with printf "panewatch_tmux_server_up{job=%q,instance=%q} == 0" $labels.job $labels.instance | query
          -}} No answer from{{ range sortByLabel "socket" . }} {{ .Labels.socket }}{{ end }}.{{ else }}No tmux server answers.{{
          end }}'
        runbook: docs/alerts.md#tmuxunreachable
    - alert: PanewatchStale
      expr: |
        group by (job, instance) (
          panewatch_stale == 1 unless on (job, instance) (instance:panewatch_down:timestamp or instance:panewatch_removed:group)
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
  - name: panewatch-heartbeat
    interval: 5s
    rules:
    - alert: Watchdog
      expr: vector(1)
      for: 10s
      labels:
        severity: none
      annotations:
        summary: Alerting works
        description: This always fires. Send it to a service that tells you when it stops.
        runbook: docs/alerts.md#watchdog
  - name: panewatch-supervisor
    interval: 15s
    rules:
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
        description: '{{ with printf `panewatch_supervisor_escalations{job=%q,instance=%q,reason!~"error|restart_needed"}
          > 0` $labels.job $labels.instance | query -}} Open: {{ range $i, $open := sortByLabel "reason" . }}{{ if $i }},
          {{ end }}{{ .Labels.reason }} ({{ .Value }}){{ end }}. {{ end -}} `panewatch scan` has the details.'
        runbook: docs/alerts.md#supervisorescalation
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
