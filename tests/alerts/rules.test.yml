# A firing and a quiet case for every alert: promtool test rules tests/alerts/rules.test.yml
rule_files:
  - ../../alerts/rules/panewatch.yml
  - ../../alerts/rules/supervisor.yml
evaluation_interval: 15s

tests:
  - name: stopped with tasks open
    interval: 15s
    input_series:
      - &place
        series: 'panewatch_agent_info{job="panewatch", instance="desk", agent="builder", socket="/tmp/tmux-1000/default", pane="%3"}'
        values: 1x80
      - &need
        series: 'panewatch_agent_need_info{job="panewatch", instance="desk", agent="builder", need="5f3a"}'
        values: 1x80
      - &page
        series: 'panewatch_page_info{job="panewatch", instance="desk", url="http://127.0.0.1:3848"}'
        values: 1x80
      - series: 'panewatch_agent_need_since_timestamp_seconds{job="panewatch", instance="desk", agent="builder", kind="unfinished"}'
        values: 5x80
      - series: 'panewatch_agent_state_reason{job="panewatch", instance="desk", agent="builder", state="stuck", reason="unfinished"}'
        values: 1x80
    alert_rule_test:
      - {eval_time: 45s, alertname: AgentStuck, exp_alerts: []}
      - eval_time: 1m
        alertname: AgentStuck
        exp_alerts:
          - exp_labels: {job: panewatch, instance: desk, agent: builder, since: '5', severity: critical}
            exp_annotations:
              summary: builder is stuck
              description: It stopped at the prompt with tasks still open.
              kind: unfinished
              reason: unfinished
              need: 5f3a
              url: http://127.0.0.1:3848/?need=5f3a
              command: &command sh -c '[ "${TMUX%,*,*}" -ef "$0" ] && c=switch-client || c=attach; tmux -S "$0" $c -t %3' /tmp/tmux-1000/default
              runbook: docs/alerts.md#agentstuck

  - name: stalled, and dismissed
    interval: 15s
    input_series:
      - series: 'panewatch_agent_state_reason{job="panewatch", instance="desk", agent="builder", state="stuck", reason="stalled"}'
        values: 1x80
      - series: 'panewatch_agent_state_since_timestamp_seconds{job="panewatch", instance="desk", agent="builder"}'
        values: 5x80
      - series: 'panewatch_agent_needs_person{job="panewatch", instance="desk", agent="builder"}'
        values: 0x80
    alert_rule_test:
      - {eval_time: 20m, alertname: AgentStuck, exp_alerts: []}

  - name: a dialog
    interval: 15s
    input_series:
      - *place
      - *need
      - *page
      - series: 'panewatch_agent_need_since_timestamp_seconds{job="panewatch", instance="desk", agent="builder", kind="permission"}'
        values: 1798210800.125x80
      - series: 'panewatch_agent_state_reason{job="panewatch", instance="desk", agent="builder", state="waiting", reason="permission"}'
        values: 1x80
    alert_rule_test:
      - {eval_time: 1m45s, alertname: AgentWaiting, exp_alerts: []}
      - eval_time: 2m
        alertname: AgentWaiting
        exp_alerts:
          - exp_labels: {job: panewatch, instance: desk, agent: builder, since: '1798210800.125', severity: critical}
            exp_annotations:
              summary: builder is waiting for you
              description: It asks permission to use a tool.
              kind: permission
              reason: permission
              need: 5f3a
              url: http://127.0.0.1:3848/?need=5f3a
              command: *command
              runbook: docs/alerts.md#agentwaiting

  - name: a question at the prompt
    interval: 15s
    input_series:
      - *place
      - *need
      - *page
      - series: 'panewatch_agent_need_since_timestamp_seconds{job="panewatch", instance="desk", agent="builder", kind="asked"}'
        values: 5x80
      - series: 'panewatch_agent_state_reason{job="panewatch", instance="desk", agent="builder", state="idle", reason="asked"}'
        values: 1x80
    alert_rule_test:
      - eval_time: 2m
        alertname: AgentWaiting
        exp_alerts:
          - exp_labels: {job: panewatch, instance: desk, agent: builder, since: '5', severity: critical}
            exp_annotations:
              summary: builder is waiting for you
              description: Its last answer ends in a question.
              kind: asked
              reason: asked
              need: 5f3a
              url: http://127.0.0.1:3848/?need=5f3a
              command: *command
              runbook: docs/alerts.md#agentwaiting

  - name: a dialog that a person is looking at
    interval: 15s
    input_series:
      - series: 'panewatch_agent_need_since_timestamp_seconds{job="panewatch", instance="desk", agent="builder", kind="permission"}'
        values: 5x80
      - series: 'panewatch_agent_watched{job="panewatch", instance="desk", agent="builder"}'
        values: 1x80
    alert_rule_test:
      - {eval_time: 10m, alertname: AgentWaiting, exp_alerts: []}

  - name: a retry that has gone on for 3 minutes
    interval: 15s
    input_series:
      - *place
      - *need
      - *page
      - series: 'panewatch_agent_need_since_timestamp_seconds{job="panewatch", instance="desk", agent="builder", kind="error"}'
        values: 5x80
      - series: 'panewatch_agent_state_reason{job="panewatch", instance="desk", agent="builder", state="error", reason="retrying"}'
        values: 1x80
    alert_rule_test:
      - {eval_time: 30s, alertname: AgentError, exp_alerts: []}
      - eval_time: 45s
        alertname: AgentError
        exp_alerts:
          - exp_labels: {job: panewatch, instance: desk, agent: builder, since: '5', severity: critical}
            exp_annotations:
              summary: builder is held up by an error
              description: The API keeps failing, and it is still retrying.
              kind: error
              reason: retrying
              need: 5f3a
              url: http://127.0.0.1:3848/?need=5f3a
              command: *command
              runbook: docs/alerts.md#agenterror

  - name: left behind by a limit that has reset
    interval: 15s
    input_series:
      - *place
      - *need
      - *page
      - series: 'panewatch_agent_need_since_timestamp_seconds{job="panewatch", instance="desk", agent="builder", kind="limit"}'
        values: 5x80
      - series: 'panewatch_agent_state_reason{job="panewatch", instance="desk", agent="builder", state="error", reason="rate_limit"}'
        values: 1x80
      - series: 'panewatch_agent_limit_reset_timestamp_seconds{job="panewatch", instance="desk", agent="builder"}'
        values: 120x80
    alert_rule_test:
      - {eval_time: 4m45s, alertname: AgentError, exp_alerts: []}
      - eval_time: 5m
        alertname: AgentError
        exp_alerts:
          - exp_labels: {job: panewatch, instance: desk, agent: builder, since: '5', severity: critical}
            exp_annotations:
              summary: builder is held up by an error
              description: It hit a rate or usage limit. Tell it to continue.
              kind: limit
              reason: rate_limit
              need: 5f3a
              url: http://127.0.0.1:3848/?need=5f3a
              command: *command
              runbook: docs/alerts.md#agenterror

  - name: a retry that is no need yet
    interval: 15s
    input_series:
      - series: 'panewatch_agent_state_reason{job="panewatch", instance="desk", agent="builder", state="error", reason="retrying"}'
        values: 1x80
      - series: 'panewatch_agent_state_since_timestamp_seconds{job="panewatch", instance="desk", agent="builder"}'
        values: 5x80
      - series: 'panewatch_agent_needs_person{job="panewatch", instance="desk", agent="builder"}'
        values: 0x80
    alert_rule_test:
      - {eval_time: 3m, alertname: AgentError, exp_alerts: []}

  - name: a usage limit
    interval: 15s
    input_series:
      - series: 'panewatch_agent_need_since_timestamp_seconds{job="panewatch", instance="desk", agent="builder", kind="limit"}'
        values: 5x80
      - series: 'panewatch_agent_limit_reset_timestamp_seconds{job="panewatch", instance="desk", agent="builder"}'
        values: 1798210800.25x80
    alert_rule_test:
      - {eval_time: 45s, alertname: UsageLimitReached, exp_alerts: []}
      - eval_time: 1m
        alertname: UsageLimitReached
        exp_alerts:
          - exp_labels: {job: panewatch, since: '5', severity: critical}
            exp_annotations:
              summary: A usage limit has stopped 1 agent
              description: It resets at 2026-12-25 15:00 UTC.
              kind: limit
              reason: rate_limit
              reset_timestamp: "1798210800"
              agents: "1"
              runbook: docs/alerts.md#usagelimitreached

  - name: a limit after which it goes on by itself
    interval: 15s
    input_series:
      - series: 'panewatch_agent_state_reason{job="panewatch", instance="desk", agent="builder", state="error", reason="rate_limit"}'
        values: 1x80
      - series: 'panewatch_agent_state_since_timestamp_seconds{job="panewatch", instance="desk", agent="builder"}'
        values: 5x80
      - series: 'panewatch_agent_needs_person{job="panewatch", instance="desk", agent="builder"}'
        values: 0x80
      - series: 'panewatch_agent_limit_reset_timestamp_seconds{job="panewatch", instance="desk", agent="builder"}'
        values: 7200x80
    alert_rule_test:
      - {eval_time: 10m, alertname: UsageLimitReached, exp_alerts: []}

  - name: a crash
    interval: 15s
    input_series:
      - *place
      - *need
      - *page
      - series: 'panewatch_agent_need_since_timestamp_seconds{job="panewatch", instance="desk", agent="builder", kind="crashed"}'
        values: 5x80
    alert_rule_test:
      - {eval_time: 45s, alertname: AgentCrashed, exp_alerts: []}
      - eval_time: 1m
        alertname: AgentCrashed
        exp_alerts:
          - exp_labels: {job: panewatch, instance: desk, agent: builder, since: '5', burst: '0', severity: critical}
            exp_annotations:
              summary: builder has crashed
              description: Its client ended without shutting down.
              kind: crashed
              reason: crashed
              agents: ""
              need: 5f3a
              url: http://127.0.0.1:3848/?need=5f3a
              command: *command
              runbook: docs/alerts.md#agentcrashed

  - name: an agent that quit
    interval: 15s
    input_series:
      - series: 'panewatch_agent_state_reason{job="panewatch", instance="desk", agent="builder", state="exited", reason="quit"}'
        values: 1x80
      - series: 'panewatch_agent_state_since_timestamp_seconds{job="panewatch", instance="desk", agent="builder"}'
        values: 5x80
      - series: 'panewatch_agent_needs_person{job="panewatch", instance="desk", agent="builder"}'
        values: 0x80
    alert_rule_test:
      - {eval_time: 10m, alertname: AgentCrashed, exp_alerts: []}

  - name: long at the prompt
    interval: 15s
    input_series:
      - *place
      - series: 'panewatch_agent_state_reason{job="panewatch", instance="desk", agent="builder", state="stuck", reason="idle"}'
        values: 1x80
      - series: 'panewatch_agent_state_since_timestamp_seconds{job="panewatch", instance="desk", agent="builder"}'
        values: 5x80
      - series: 'panewatch_agent_needs_person{job="panewatch", instance="desk", agent="builder"}'
        values: 0x80
    alert_rule_test:
      - eval_time: 1m
        alertname: AgentIdle
        exp_alerts:
          - exp_labels: {job: panewatch, instance: desk, agent: builder, since: '5', severity: info}
            exp_annotations:
              summary: builder is idle
              description: It is at the prompt, with nothing known to be open.
              reason: idle
              command: *command
              runbook: docs/alerts.md#agentidle

  - name: at the prompt, but not for long
    interval: 15s
    input_series:
      - series: 'panewatch_agent_state{job="panewatch", instance="desk", agent="builder", state="idle"}'
        values: 1x80
      - series: 'panewatch_agent_state_since_timestamp_seconds{job="panewatch", instance="desk", agent="builder"}'
        values: 5x80
      - series: 'panewatch_agent_needs_person{job="panewatch", instance="desk", agent="builder"}'
        values: 0x80
    alert_rule_test:
      - {eval_time: 4m, alertname: AgentIdle, exp_alerts: []}

  - name: finished
    interval: 15s
    input_series:
      - *place
      - *need
      - *page
      - series: 'panewatch_agent_need_since_timestamp_seconds{job="panewatch", instance="desk", agent="builder", kind="review"}'
        values: 5x80
      - series: 'panewatch_agent_tasks{job="panewatch", instance="desk", agent="builder", status="open"}'
        values: 0x80
    alert_rule_test:
      - eval_time: 30s
        alertname: AgentComplete
        exp_alerts:
          - exp_labels: {job: panewatch, instance: desk, agent: builder, since: '5', severity: info}
            exp_annotations:
              summary: builder has finished
              description: Its turn ended with the work said to be done.
              kind: review
              reason: ""
              need: 5f3a
              url: http://127.0.0.1:3848/?need=5f3a
              command: *command
              runbook: docs/alerts.md#agentcomplete

  - name: finished, and seen
    interval: 15s
    input_series:
      - series: 'panewatch_agent_state{job="panewatch", instance="desk", agent="builder", state="complete"}'
        values: 1x80
      - series: 'panewatch_agent_state_since_timestamp_seconds{job="panewatch", instance="desk", agent="builder"}'
        values: 5x80
      - series: 'panewatch_agent_needs_person{job="panewatch", instance="desk", agent="builder"}'
        values: 0x80
    alert_rule_test:
      - {eval_time: 10m, alertname: AgentComplete, exp_alerts: []}

  - name: a claim with tasks open
    interval: 15s
    input_series:
      - *place
      - *need
      - *page
      - series: 'panewatch_agent_need_since_timestamp_seconds{job="panewatch", instance="desk", agent="builder", kind="review"}'
        values: 5x80
      - series: 'panewatch_agent_tasks{job="panewatch", instance="desk", agent="builder", status="open"}'
        values: 2x80
    alert_rule_test:
      - eval_time: 1m
        alertname: AgentCompleteWithOpenTasks
        exp_alerts:
          - exp_labels: {job: panewatch, instance: desk, agent: builder, since: '5', severity: warning}
            exp_annotations:
              summary: builder says it has finished, but has not ticked every task
              description: Its list has 2 open tasks.
              kind: review
              reason: ""
              need: 5f3a
              url: http://127.0.0.1:3848/?need=5f3a
              command: *command
              runbook: docs/alerts.md#agentcompletewithopentasks

  - name: a true claim
    interval: 15s
    input_series:
      - *place
      - series: 'panewatch_agent_need_since_timestamp_seconds{job="panewatch", instance="desk", agent="builder", kind="review"}'
        values: 5x80
      - series: 'panewatch_agent_tasks{job="panewatch", instance="desk", agent="builder", status="open"}'
        values: 0x80
    alert_rule_test:
      - {eval_time: 10m, alertname: AgentCompleteWithOpenTasks, exp_alerts: []}

  - name: nothing is recognised
    interval: 15s
    input_series:
      - *place
      - series: 'panewatch_agent_state{job="panewatch", instance="desk", agent="builder", state="unknown"}'
        values: 1x80
      - series: 'panewatch_agent_state_since_timestamp_seconds{job="panewatch", instance="desk", agent="builder"}'
        values: 5x80
    alert_rule_test:
      - eval_time: 5m
        alertname: AgentUnknown
        exp_alerts:
          - exp_labels: {job: panewatch, instance: desk, agent: builder, since: '5', severity: warning}
            exp_annotations:
              summary: panewatch cannot tell what builder is doing
              description: Nothing that it shows or writes is recognised, so a dialog would be missed.
              command: *command
              runbook: docs/alerts.md#agentunknown

  - name: a minute of doubt
    interval: 15s
    input_series:
      - series: 'panewatch_agent_state{job="panewatch", instance="desk", agent="builder", state="unknown"}'
        values: 1x4 0x76
      - series: 'panewatch_agent_state_since_timestamp_seconds{job="panewatch", instance="desk", agent="builder"}'
        values: 5x80
    alert_rule_test:
      - {eval_time: 5m, alertname: AgentUnknown, exp_alerts: []}

  - name: 120 dollars an hour
    interval: 15s
    input_series:
      - *place
      - series: 'panewatch_agent_cost_dollars_total{job="panewatch", instance="desk", agent="builder", model="m"}'
        values: 0+0.5x80
    alert_rule_test:
      - eval_time: 20m
        alertname: AgentSpendHigh
        exp_alerts:
          - exp_labels: {job: panewatch, instance: desk, agent: builder, severity: warning}
            exp_annotations:
              summary: builder is spending fast
              description: About $120 an hour at list prices, over the last 15 minutes.
              command: *command
              runbook: docs/alerts.md#agentspendhigh

  - name: 24 dollars an hour
    interval: 15s
    input_series:
      - series: 'panewatch_agent_cost_dollars_total{job="panewatch", instance="desk", agent="builder", model="m"}'
        values: 0+0.1x80
    alert_rule_test:
      - {eval_time: 20m, alertname: AgentSpendHigh, exp_alerts: []}

  - name: a weekly limit that will run out, until its reading goes stale
    interval: 15s
    input_series:
      - &scraped
        series: 'up{job="panewatch", instance="desk"}'
        values: 1x80
      - &reset
        series: 'panewatch_usage_limit_reset_timestamp_seconds{job="panewatch", instance="desk", kind="codex", account="work", window="seven_day"}'
        values: 270000.5x8 stale
      - &ratio
        series: 'panewatch_usage_limit_ratio{job="panewatch", instance="desk", kind="codex", account="work", window="seven_day"}'
        values: 0.57x8 stale
      - series: 'panewatch_usage_limit_forecast_timestamp_seconds{job="panewatch", instance="desk", kind="codex", account="work", window="seven_day"}'
        values: 90010.25x8 stale
    alert_rule_test:
      - eval_time: 1m
        alertname: UsageLimitForecast
        exp_alerts:
          - exp_labels: &window {job: panewatch, instance: desk, kind: codex, account: work, window: seven_day, until: '270000', severity: warning}
            exp_annotations:
              summary: The weekly limit of codex (work) will run out before it resets
              description: At the present rate it runs out at 1970-01-02 01:00 UTC. It is 57% used, and resets at 1970-01-04 03:00 UTC.
              forecast_timestamp: '90010'
              runbook: docs/alerts.md#usagelimitforecast
      - eval_time: 20m
        alertname: UsageLimitForecast
        exp_alerts:
          - exp_labels: *window
            exp_annotations:
              summary: The weekly limit of codex (work) will run out before it resets
              description: That was the forecast, and there is none at present. It resets at 1970-01-04 03:00 UTC.
              forecast_timestamp: ''
              runbook: docs/alerts.md#usagelimitforecast

  - name: a limit with no forecast
    interval: 15s
    input_series: [*scraped, *reset, *ratio]
    alert_rule_test:
      - {eval_time: 1m, alertname: UsageLimitForecast, exp_alerts: []}

  - name: over the daily budget
    interval: 15s
    input_series:
      - *scraped
      - &midnight
        series: 'panewatch_usage_today_end_timestamp_seconds{job="panewatch", instance="desk"}'
        values: 86400x80
      - &cost
        series: 'panewatch_usage_today_cost_dollars{job="panewatch", instance="desk"}'
        values: 52.5x80
      - series: 'panewatch_usage_daily_budget_dollars{job="panewatch", instance="desk"}'
        values: 50x80
    alert_rule_test:
      - eval_time: 1m
        alertname: DailyBudgetExceeded
        exp_alerts:
          - exp_labels: {job: panewatch, instance: desk, until: '86400', severity: warning}
            exp_annotations:
              summary: The daily budget on desk is spent
              description: Today's conversations have cost $52.50 at list prices. The budget is $50.00.
              runbook: docs/alerts.md#dailybudgetexceeded

  - name: no daily budget
    interval: 15s
    input_series: [*scraped, *midnight, *cost]
    alert_rule_test:
      - {eval_time: 1m, alertname: DailyBudgetExceeded, exp_alerts: []}

  - name: scrapes fail
    interval: 15s
    input_series:
      - series: 'up{job="panewatch", instance="desk"}'
        values: 0x80
    alert_rule_test:
      - {eval_time: 2m45s, alertname: PanewatchDown, exp_alerts: []}
      - eval_time: 3m
        alertname: PanewatchDown
        exp_alerts:
          - exp_labels: {job: panewatch, instance: desk, severity: critical}
            exp_annotations:
              summary: panewatch on desk is down
              description: It cannot be scraped, or has stopped sending. Its agents are not being watched.
              runbook: docs/alerts.md#panewatchdown

  - name: a laptop is shut, and nobody is paged
    interval: 15s
    input_series:
      - series: 'up{job="panewatch", instance="desk", sleeps="true"}'
        values: 0x80
    alert_rule_test:
      - {eval_time: 10m, alertname: PanewatchDown, exp_alerts: []}

  - name: a laptop is shut
    interval: 15s
    input_series:
      - series: 'up{job="panewatch", instance="desk", sleeps="true"}'
        values: 0x80
    alert_rule_test:
      - eval_time: 3m
        alertname: PanewatchAsleep
        exp_alerts:
          - exp_labels: {job: panewatch, instance: desk, severity: none}
            exp_annotations:
              summary: desk is asleep
              description: Reminders about its agents are held back until it wakes.
              runbook: docs/alerts.md#panewatchasleep

  - name: a laptop is awake
    interval: 15s
    input_series:
      - series: 'up{job="panewatch", instance="desk", sleeps="true"}'
        values: 1x80
    alert_rule_test:
      - {eval_time: 10m, alertname: PanewatchAsleep, exp_alerts: []}

  - name: a tmux server hangs
    interval: 15s
    input_series:
      - series: 'panewatch_tmux_server_up{job="panewatch", instance="desk", socket="/tmp/s"}'
        values: 0x80
      - series: 'panewatch_stale{job="panewatch", instance="desk"}'
        values: 1x80
    alert_rule_test:
      - eval_time: 2m
        alertname: TmuxUnreachable
        exp_alerts:
          - exp_labels: {job: panewatch, instance: desk, severity: warning}
            exp_annotations:
              summary: panewatch on desk cannot reach tmux
              description: No answer from /tmp/s.
              runbook: docs/alerts.md#tmuxunreachable

  - name: no tmux server at all
    interval: 15s
    input_series:
      - series: 'panewatch_tmux_up{job="panewatch", instance="desk"}'
        values: 0x80
    alert_rule_test:
      - eval_time: 2m
        alertname: TmuxUnreachable
        exp_alerts:
          - exp_labels: {job: panewatch, instance: desk, severity: warning}
            exp_annotations:
              summary: panewatch on desk cannot reach tmux
              description: No tmux server answers.
              runbook: docs/alerts.md#tmuxunreachable

  - name: an old socket beside a server that answers
    interval: 15s
    input_series:
      - series: 'panewatch_tmux_up{job="panewatch", instance="desk"}'
        values: 1x80
      - series: 'panewatch_tmux_server_up{job="panewatch", instance="desk", socket="/tmp/s"}'
        values: 0x80
      - series: 'panewatch_stale{job="panewatch", instance="desk"}'
        values: 0x80
    alert_rule_test:
      - {eval_time: 10m, alertname: TmuxUnreachable, exp_alerts: []}

  - name: polling has stalled
    interval: 15s
    input_series:
      - series: 'panewatch_stale{job="panewatch", instance="desk"}'
        values: 1x80
    alert_rule_test:
      - eval_time: 3m
        alertname: PanewatchStale
        exp_alerts:
          - exp_labels: {job: panewatch, instance: desk, severity: warning}
            exp_annotations:
              summary: panewatch on desk is serving old data
              description: Its polling has stalled. No new alert starts for an agent that it cannot see.
              runbook: docs/alerts.md#panewatchstale

  - name: a slow minute
    interval: 15s
    input_series:
      - series: 'panewatch_stale{job="panewatch", instance="desk"}'
        values: 1x4 0x76
    alert_rule_test:
      - {eval_time: 3m, alertname: PanewatchStale, exp_alerts: []}

  - name: escalations
    interval: 15s
    input_series:
      - series: 'panewatch_supervisor_escalations{job="panewatch", instance="desk", reason="cycle"}'
        values: 1x80
      - series: 'panewatch_supervisor_escalations{job="panewatch", instance="desk", reason="admin_message"}'
        values: 2x80
      - series: 'panewatch_supervisor_escalations{job="panewatch", instance="desk", reason="storm"}'
        values: 0x80
      - series: 'panewatch_supervisor_escalations{job="panewatch", instance="desk", reason="error"}'
        values: 1x80
    alert_rule_test:
      - eval_time: 1m
        alertname: SupervisorEscalation
        exp_alerts:
          - exp_labels: {job: panewatch, instance: desk, severity: warning}
            exp_annotations:
              summary: The supervisor on desk needs you
              description: 'Open: admin_message (2), cycle (1). `panewatch scan` has the details.'
              runbook: docs/alerts.md#supervisorescalation

  - name: an escalation that has its own alert
    interval: 15s
    input_series:
      - series: 'panewatch_supervisor_escalations{job="panewatch", instance="desk", reason="cycle"}'
        values: 0x80
      - series: 'panewatch_supervisor_escalations{job="panewatch", instance="desk", reason="error"}'
        values: 1x80
    alert_rule_test:
      - {eval_time: 10m, alertname: SupervisorEscalation, exp_alerts: []}

  - name: suspended
    interval: 15s
    input_series:
      - series: 'panewatch_supervisor_suspended{job="panewatch", instance="desk"}'
        values: 1x80
    alert_rule_test:
      - eval_time: 2m
        alertname: SupervisorSuspended
        exp_alerts:
          - exp_labels: {job: panewatch, instance: desk, severity: warning}
            exp_annotations:
              summary: The supervisor on desk is suspended
              description: It is on, but delivers no messages and answers no dialogs. `panewatch scan` names the cause.
              runbook: docs/alerts.md#supervisorsuspended

  - name: making its rounds, on a host whose clock is wrong
    interval: 15s
    input_series:
      - series: 'panewatch_supervisor_suspended{job="panewatch", instance="desk"}'
        values: 0x80
      - series: 'panewatch_supervisor_last_round_timestamp_seconds{job="panewatch", instance="desk"}'
        values: -9000+15x80
    alert_rule_test:
      - {eval_time: 10m, alertname: SupervisorSuspended, exp_alerts: []}

  - name: the watchdog, which is never quiet
    interval: 15s
    alert_rule_test:
      - eval_time: 15s
        alertname: Watchdog
        exp_alerts:
          - exp_labels: {severity: none}
            exp_annotations:
              summary: Alerting works
              description: This always fires. Send it to a service that tells you when it stops.
              runbook: docs/alerts.md#watchdog
