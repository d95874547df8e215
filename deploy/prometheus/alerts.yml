# Scrape the port of `neo proxy --metrics` as the job "neo". docs/deploying.md explains each metric and cause.
# What is critical may touch production. A warning costs only evidence.
groups:
  - name: neo
    rules:
      - alert: NeoDown
        expr: up{job="neo"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The proxy on {{ $labels.instance }} does not answer. Check that traffic still reaches the application.
      - alert: NeoWorkerRestarted
        expr: increase(neo_worker_restarts_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: A worker on {{ $labels.instance }} died or froze, and its connections failed. Check its log and memory.
      - alert: NeoOverloaded
        expr: rate(neo_copies_dropped_total{cause="overloaded"}[5m]) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The proxy on {{ $labels.instance }} is short of CPU. Give it more, or send it less traffic.
      - alert: NeoNotScraped
        expr: absent(up{job="neo"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: No proxy is scraped as the job "neo", so NeoDown cannot fire.
      - alert: NeoSettingsWrong
        expr: neo_settings_ok == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A setting or neo.toml on {{ $labels.instance }} is wrong. The proxy's log names it.
      - alert: NeoStoreFailing
        expr: neo_store_ok == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Uploads from {{ $labels.instance }} fail, and records wait in the spool. Run neo doctor there.
      - alert: NeoSpoolFilling
        # This is three quarters of the default spool_limit_mb.
        expr: neo_spool_bytes > 768 * 1024 * 1024
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The spool on {{ $labels.instance }} is nearly full. Mend the store, or lower MIRROR_PERCENTAGE.
      - alert: NeoRecordsDropped
        expr: >-
          rate(neo_records_dropped_total{cause!~"not_copied|event_stream|too_large"}[10m])
          / ignoring (cause) group_left rate(neo_records_captured_total[10m]) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of the records on {{ $labels.instance }} are lost as {{ $labels.cause }}.
      - alert: NeoCopiesDropped
        # The causes that are left out are dropped by choice, or have an alert of their own.
        expr: >-
          rate(neo_copies_dropped_total{
            cause!~"upgrade|event_stream|one_time_credential|too_large|rate_cap|signed|filter|other_addon|overloaded"
          }[10m]) / ignoring (cause) group_left rate(neo_requests_sampled_total[10m]) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of the copies on {{ $labels.instance }} are not sent, as {{ $labels.cause }}.
      - alert: NeoTargetFailing
        expr: sum without (cause) (rate(neo_copies_failed_total[10m])) / rate(neo_copies_sent_total[10m]) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: N+1 gives no whole reply to most copies from {{ $labels.instance }}.
      - alert: NeoSandboxUncompared
        expr: >-
          rate(neo_sandbox_uncompared_total[10m])
          / ignoring (cause) group_left rate(neo_requests_sampled_total[10m]) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of the sandbox's requests on {{ $labels.instance }} are uncompared, as {{ $labels.cause }}.
      - alert: NeoNothingMirrored
        expr: min_over_time(neo_mirror_percentage[1h]) > 0 and increase(neo_copies_sent_total[1h]) == 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Mirroring is on at {{ $labels.instance }}, but no copy is sent. Check that traffic goes through Neo.
