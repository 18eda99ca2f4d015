# Written by `python -m dashboards`, from dashboards/rules.py.
apiVersion: 1
groups:
- orgId: 1
  name: Fleet health
  folder: montfleet
  interval: 1m
  rules:
  - uid: montfleet-device-offline
    title: Device offline
    condition: B
    for: 10m
    noDataState: OK
    execErrState: Error
    labels:
      service: montfleet
      page: $MONTFLEET_PUBLIC_URL/fleet
    annotations:
      summary: '{{ $labels.device }} is offline. If that is meant, drain it, retire it or make it optional.'
    data:
    - refId: A
      datasourceUid: montfleet
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        datasource:
          type: grafana-postgresql-datasource
          uid: montfleet
        editorMode: code
        rawQuery: true
        format: table
        rawSql: SELECT name AS device, (NOT is_online)::int::float8 AS value FROM dash.devices WHERE duty = 'active'
          AND NOT is_optional
    - refId: B
      datasourceUid: __expr__
      relativeTimeRange:
        from: 0
        to: 0
      model:
        refId: B
        type: threshold
        expression: A
        conditions:
        - evaluator:
            type: gt
            params:
            - 0
  - uid: montfleet-queue-stalled
    title: Queue stalled
    condition: B
    for: 5m
    noDataState: OK
    execErrState: Error
    labels:
      service: montfleet
      page: $MONTFLEET_PUBLIC_URL/fleet
    annotations:
      summary: A job has waited for {{ $labels.device }} for over 6 hours. At 24 it expires.
    data:
    - refId: A
      datasourceUid: montfleet
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        datasource:
          type: grafana-postgresql-datasource
          uid: montfleet
        editorMode: code
        rawQuery: true
        format: table
        rawSql: SELECT name AS device, coalesce(extract(epoch FROM now() - oldest_queued_at) / 3600, 0)::float8
          AS value FROM dash.devices WHERE duty <> 'retired' AND (is_online OR NOT is_optional)
    - refId: B
      datasourceUid: __expr__
      relativeTimeRange:
        from: 0
        to: 0
      model:
        refId: B
        type: threshold
        expression: A
        conditions:
        - evaluator:
            type: gt
            params:
            - 6
  - uid: montfleet-jobs-failing
    title: Jobs failing
    condition: B
    for: 5m
    noDataState: OK
    execErrState: Error
    labels:
      service: montfleet
      page: $MONTFLEET_PUBLIC_URL/fleet
    annotations:
      summary: The last three jobs on {{ $labels.device }} failed, through no fault of a kernel.
    data:
    - refId: A
      datasourceUid: montfleet
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        datasource:
          type: grafana-postgresql-datasource
          uid: montfleet
        editorMode: code
        rawQuery: true
        format: table
        rawSql: SELECT name AS device, ( SELECT count(*) FILTER (WHERE state = 'failed') FROM ( SELECT state FROM
          dash.jobs WHERE device_id BETWEEN d.id AND d.id AND state IN ('done', 'failed') ORDER BY device_id DESC,
          id DESC LIMIT 3 ) latest )::float8 AS value FROM dash.devices d WHERE duty = 'active'
    - refId: B
      datasourceUid: __expr__
      relativeTimeRange:
        from: 0
        to: 0
      model:
        refId: B
        type: threshold
        expression: A
        conditions:
        - evaluator:
            type: gt
            params:
            - 2
  - uid: montfleet-device-hot
    title: Device hot
    condition: B
    for: 5m
    noDataState: OK
    execErrState: Error
    labels:
      service: montfleet
      page: $MONTFLEET_PUBLIC_URL/fleet
    annotations:
      summary: '{{ $labels.device }} runs above 80 degrees, and may be throttling.'
    data:
    - refId: A
      datasourceUid: montfleet
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        datasource:
          type: grafana-postgresql-datasource
          uid: montfleet
        editorMode: code
        rawQuery: true
        format: table
        rawSql: SELECT name AS device, value FROM dash.devices d, LATERAL ( SELECT percentile_cont(0.5) WITHIN GROUP
          (ORDER BY temperature_c) AS value FROM dash.readings WHERE device_id = d.id AND taken_at > now() - interval
          '30 minutes' ) recent WHERE duty <> 'retired' AND value IS NOT NULL
    - refId: B
      datasourceUid: __expr__
      relativeTimeRange:
        from: 0
        to: 0
      model:
        refId: B
        type: threshold
        expression: A
        conditions:
        - evaluator:
            type: gt
            params:
            - 80
  - uid: montfleet-device-noisy
    title: Device noisy
    condition: B
    for: 15m
    noDataState: OK
    execErrState: Error
    labels:
      service: montfleet
      page: $MONTFLEET_PUBLIC_URL/fleet
    annotations:
      summary: Launches on {{ $labels.device }} scatter by over 10%, so its verdicts are slow or inconclusive.
    data:
    - refId: A
      datasourceUid: montfleet
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        datasource:
          type: grafana-postgresql-datasource
          uid: montfleet
        editorMode: code
        rawQuery: true
        format: table
        rawSql: SELECT name AS device, value FROM dash.devices d, LATERAL ( SELECT percentile_cont(0.5) WITHIN GROUP
          (ORDER BY noise) AS value FROM dash.readings WHERE device_id = d.id AND taken_at > now() - interval '30
          minutes' ) recent WHERE duty <> 'retired' AND value IS NOT NULL
    - refId: B
      datasourceUid: __expr__
      relativeTimeRange:
        from: 0
        to: 0
      model:
        refId: B
        type: threshold
        expression: A
        conditions:
        - evaluator:
            type: gt
            params:
            - 0.1
  - uid: montfleet-fetch-failing
    title: Fetch failing
    condition: B
    for: 15m
    noDataState: OK
    execErrState: Error
    labels:
      service: montfleet
      page: $MONTFLEET_PUBLIC_URL/fleet
    annotations:
      summary: The repository of {{ $labels.project }} cannot be fetched. `montfleet projects` says why.
    data:
    - refId: A
      datasourceUid: montfleet
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        datasource:
          type: grafana-postgresql-datasource
          uid: montfleet
        editorMode: code
        rawQuery: true
        format: table
        rawSql: SELECT name AS project, fetch_is_failing::int::float8 AS value FROM dash.projects
    - refId: B
      datasourceUid: __expr__
      relativeTimeRange:
        from: 0
        to: 0
      model:
        refId: B
        type: threshold
        expression: A
        conditions:
        - evaluator:
            type: gt
            params:
            - 0
