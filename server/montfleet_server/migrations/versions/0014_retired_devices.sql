ALTER TABLE devices ADD left_at timestamptz;
-- For those that have left already, the last sign of life.
UPDATE devices d
SET left_at = least(a.last_seen_at, greatest(d.created_at,
                                             (SELECT max(started_at) FROM jobs WHERE device_id = d.id),
                                             (SELECT max(taken_at) FROM readings WHERE device_id = d.id)))
FROM agents a WHERE a.id = d.agent_id AND NOT d.is_offered;

CREATE INDEX jobs_unanalysed_idx ON jobs (id) WHERE awaits_analysis;

CREATE OR REPLACE VIEW dash.devices AS
SELECT d.id, d.name, a.name AS agent, a.labels, d.kind, d.target, d.features, d.toolchain, d.sandboxed, d.environment,
       d.duty, presence.is_online, coalesce(d.left_at, a.last_seen_at) AS last_seen_at,
       CASE WHEN d.duty = 'retired' THEN 'retired'
            WHEN NOT presence.is_online THEN 'offline'
            WHEN d.duty = 'draining' THEN 'draining'
            WHEN queue.running_jobs > 0 THEN 'busy'
            ELSE 'idle' END AS state,
       queue.queued_jobs, queue.running_jobs, queue.oldest_queued_at,
       reading.taken_at AS read_at, reading.temperature_c, reading.frequency_mhz, reading.noise,
       d.is_optional
FROM devices d
JOIN agents a ON a.id = d.agent_id
CROSS JOIN LATERAL (SELECT d.is_offered AND now() - a.last_seen_at < interval '120 seconds' AS is_online) presence
LEFT JOIN LATERAL (
    SELECT count(*) FILTER (WHERE state = 'queued') AS queued_jobs,
           count(*) FILTER (WHERE state = 'running') AS running_jobs,
           min(queued_at) FILTER (WHERE state = 'queued') AS oldest_queued_at
    FROM jobs WHERE device_id = d.id AND finished_at IS NULL
) queue ON true
LEFT JOIN LATERAL (SELECT * FROM readings WHERE device_id = d.id ORDER BY taken_at DESC LIMIT 1) reading ON true;
COMMENT ON VIEW dash.devices IS
'A device, with its queue and latest reading. `state` is idle, busy, draining, offline or retired. `last_seen_at` is '
'its agent''s last call while it offered the device.';

CREATE OR REPLACE VIEW dash.jobs AS
SELECT j.id, s.project_id, j.submission_id, s.ref, j.device_id, d.name AS device, j.purpose, j.priority, j.state,
       j.activity, j.attempt, j.faults, j.error, j.environment, j.head_id, j.base_id,
       j.queued_at, j.started_at, j.finished_at,
       (SELECT coalesce(jsonb_object_agg(verdict, cases), '{}')
        FROM (SELECT verdict, count(*) AS cases FROM results WHERE job_id = j.id GROUP BY verdict) tally) AS counts,
       j.is_required,
       CASE WHEN j.state <> 'queued' THEN j.activity
            WHEN NOT (SELECT is_online FROM dash.devices WHERE id = j.device_id)
                THEN CASE d.duty WHEN 'draining' THEN 'the device is drained and offline' ELSE 'the device is offline' END
            WHEN d.duty = 'draining' THEN 'the device is drained'
            WHEN NOT (s.is_trusted OR d.sandboxed) THEN 'the device has lost its sandbox, which untrusted code needs'
            WHEN EXISTS (SELECT FROM devices sibling JOIN jobs other ON other.device_id = sibling.id
                         WHERE sibling.agent_id = d.agent_id AND other.state = 'running' AND other.finished_at IS NULL)
                THEN 'its agent is busy with another job'
            ELSE coalesce('it will be tried again: ' || j.error, '') END AS progress,
       d.duty = 'retired' AS is_retired,
       j.state IN ('failed', 'expired', 'cancelled') AND d.duty <> 'retired' AND (s.is_trusted OR d.sandboxed)
           AS can_retry
FROM jobs j
JOIN submissions s ON s.id = j.submission_id
JOIN devices d ON d.id = j.device_id;
COMMENT ON VIEW dash.jobs IS
'One device''s share of a submission. It is open while `finished_at` is null. `progress` is its `activity`, or why '
'it is still queued. `can_retry` says that it did not finish, and that its device may take it again.';

CREATE OR REPLACE VIEW dash.series AS
SELECT e.id, e.project_id, e.device_id, d.name AS device, e.toolchain,
       e.kernel, e.variant, e.field, e.op, e.workload, e.inputs,
       dash.form(e.kernel, e.variant) AS form, dash.task(e.op, e.workload, e.inputs) AS task, e.former_names,
       e.latest_id, latest.sha AS latest, e.latest_build, e.anchor_id, anchor.sha AS anchor,
       (SELECT m.ns_per_op FROM points p JOIN measurements m ON m.id = p.measurement_id
        WHERE p.series_id = e.id AND p.commit_id = e.latest_id) AS ns_per_op,
       -- A kernel that cannot be read offers no builds, but is still there.
       (SELECT e.kernel NOT LIKE 'lib:%' AND p.listed_bundle IS NOT NULL
               AND NOT EXISTS (
                   SELECT FROM main_builds b
                   WHERE (b.project_id, b.kernel) = (e.project_id, e.kernel)
                     AND (e.field = '*' OR (b.variant, b.field) = (e.variant, e.field) AND d.target = ANY(b.targets)
                                           AND coalesce(e.op = ANY(b.ops), true)))
               AND NOT EXISTS (
                   SELECT FROM series u
                   WHERE u.project_id = e.project_id AND u.kernel IN (e.kernel, '(suite)') AND u.field = '*'
                     AND u.broken_as IS NOT NULL)
        FROM projects p WHERE p.id = e.project_id) AS is_removed,
       d.duty = 'retired' AS is_retired
FROM series e
JOIN devices d ON d.id = e.device_id
LEFT JOIN commits latest ON latest.id = e.latest_id
LEFT JOIN commits anchor ON anchor.id = e.anchor_id;

CREATE OR REPLACE VIEW dash.movers AS
SELECT e.project_id, e.id AS series_id, e.device_id, e.device, e.kernel, e.variant, e.field, e.form, e.task,
       p.verdict, p.change, abs(ln(1 + p.change)) AS magnitude, p.submission_id,
       coalesce((SELECT cause_id FROM dash.causes WHERE (series_id, commit_id) = (e.id, c.id)), c.id) AS commit_id,
       coalesce((SELECT position FROM dash.causes WHERE (series_id, commit_id) = (e.id, c.id)), c.position) AS position,
       coalesce((SELECT sha FROM dash.causes WHERE (series_id, commit_id) = (e.id, c.id)), c.sha) AS sha,
       coalesce((SELECT subject FROM dash.causes WHERE (series_id, commit_id) = (e.id, c.id)), c.subject) AS subject,
       coalesce((SELECT committed_at FROM dash.causes WHERE (series_id, commit_id) = (e.id, c.id)), c.committed_at)
           AS committed_at,
       (SELECT since FROM dash.causes WHERE (series_id, commit_id) = (e.id, c.id)) AS since, e.is_removed,
       e.is_retired
FROM projects project
CROSS JOIN LATERAL (
    SELECT * FROM commits WHERE project_id = project.id AND position IS NOT NULL ORDER BY position DESC LIMIT 100
) c
-- OFFSET 0 keeps this a look-up for each commit, rather than a pass over all that ever moved.
CROSS JOIN LATERAL (SELECT * FROM points WHERE commit_id = c.id AND verdict IN ('slower', 'faster') OFFSET 0) p
JOIN dash.series e ON e.id = p.series_id AND e.project_id = project.id;

CREATE OR REPLACE VIEW dash.findings AS
SELECT f.id, a.project_id, f.alert_id, a.kind, a.state, f.series_id, e.device_id, e.device,
       e.kernel, e.variant, e.field, e.form, e.task, f.change, f.change_low, f.change_high, f.reason, f.is_fixed,
       good.sha AS good, f.bad_id AS commit_id, bad.position, bad.sha, bad.committed_at,
       e.op, e.workload, e.inputs, f.first_change, f.is_accepted, a.blame, e.is_retired
FROM findings f
JOIN alerts a ON a.id = f.alert_id
JOIN dash.series e ON e.id = f.series_id
JOIN commits bad ON bad.id = f.bad_id
LEFT JOIN commits good ON good.id = f.good_id;

CREATE OR REPLACE VIEW dash.alerts AS
SELECT a.id, a.project_id, p.name AS project, a.kind, a.state, a.state IN ('open', 'acknowledged') AS is_unresolved,
       CASE WHEN a.kind <> 'slower' THEN 'critical' WHEN worst.change >= 0.03 THEN 'major' ELSE 'minor' END AS severity,
       a.blame, a.commit_id, c.position, c.sha, c.subject, c.author, since.sha AS since, fix.sha AS fixed_by,
       a.submission_id, a.reason, a.triaged_by, a.created_at,
       worst.series_id, e.device_id, e.device, e.kernel, e.form, e.field, e.task,
       worst.change, worst.change_low, worst.change_high,
       (SELECT count(*) FROM findings WHERE alert_id = a.id) AS findings,
       (SELECT count(DISTINCT kernel) FROM findings JOIN series ON series.id = series_id
        WHERE alert_id = a.id) AS kernels,
       p.suite_folder,
       (SELECT coalesce((SELECT r.threshold FROM jobs j JOIN results r ON r.job_id = j.id
                         WHERE j.submission_id = s.id AND r.kernel = ANY(e.former_names || e.kernel)
                           AND r.threshold IS NOT NULL LIMIT 1), s.threshold)
        FROM submissions s WHERE s.id = a.submission_id) AS threshold,
       e.variant, e.op, e.workload, e.inputs,
       (SELECT local_name FROM devices WHERE id = e.device_id) AS local_device,
       (SELECT sha FROM commits WHERE id = worst.good_id) AS good,
       (SELECT sha FROM commits WHERE id = worst.bad_id) AS bad,
       worst.kernel_then, (SELECT sha FROM commits WHERE id = a.fixed_since_id) AS fixed_since,
       NOT worst.is_fixed AS is_standing, a.reopenings, a.opened_at, e.is_retired,
       (SELECT array_agg(DISTINCT d.name ORDER BY d.name)
        FROM findings f JOIN series ON series.id = f.series_id JOIN devices d ON d.id = series.device_id
        WHERE f.alert_id = a.id AND NOT (f.is_fixed OR f.is_accepted)
        HAVING bool_and(d.duty = 'retired')) AS only_on_retired
FROM alerts a
JOIN projects p ON p.id = a.project_id
JOIN commits c ON c.id = a.commit_id
LEFT JOIN commits since ON since.id = a.since_id
LEFT JOIN commits fix ON fix.id = a.fixed_by_id
LEFT JOIN LATERAL (
    SELECT * FROM findings WHERE alert_id = a.id ORDER BY dash.finding_order(is_fixed, change), series_id LIMIT 1
) worst ON true
LEFT JOIN dash.series e ON e.id = worst.series_id;
COMMENT ON VIEW dash.alerts IS
'An alert. The columns from `series_id` to `change_high`, and from `variant` to `kernel_then`, are its worst finding''s. '
'`local_device` is that device as its agent names it, and `kernel_then` the kernel''s name at `bad`. If `fixed_since` is '
'not null, the fix may be any commit after it, up to `fixed_by`. If all that is neither fixed nor accepted is on retired '
'devices, `only_on_retired` names them.';

CREATE OR REPLACE VIEW dash.races AS
SELECT r.id, r.project_id, r.device_id, d.name AS device, r.field, r.op, r.workload, r.inputs,
       dash.task(r.op, r.workload, r.inputs) AS task, j.submission_id, c.sha, r.measured_at,
       d.duty = 'retired' AS is_retired
FROM rankings r
JOIN devices d ON d.id = r.device_id
JOIN projects p ON p.id = r.project_id
LEFT JOIN jobs j ON j.id = r.job_id
LEFT JOIN commits c ON c.id = j.head_id
WHERE r.is_current
  AND (p.listed_bundle IS NULL OR EXISTS (
          SELECT FROM main_builds b
          WHERE (b.project_id, b.field) = (r.project_id, r.field) AND d.target = ANY(b.targets)
            AND coalesce(r.op = ANY(b.ops), true)));
COMMENT ON VIEW dash.races IS
'The run behind the current ranking for a device, field and task, while main has a kernel that is timed at it.';

CREATE OR REPLACE VIEW dash.rankings AS
SELECT r.id AS race_id, r.project_id, r.device_id, r.device, r.field, r.op, r.workload, r.inputs, r.task,
       r.submission_id, r.sha, r.measured_at, s.kernel, s.variant,
       dash.form(s.kernel, s.variant) || CASE WHEN s.is_plain THEN ' (plain form)' ELSE '' END AS form,
       s.reduction, s.reduction = 'lazy' AS is_lazy, s.place AS rank, s.ns_per_op, s.ns_low, s.ns_high,
       s.over_leader AS relative, s.lanes, s.input_bound, s.output_bound, s.subtraction_rate, s.build,
       (SELECT e.id FROM series e
        WHERE (e.project_id, e.device_id, e.toolchain) = (r.project_id, r.device_id, s.toolchain)
          AND (e.kernel, e.variant, e.field, e.op, e.workload, e.inputs)
            = (s.kernel, s.variant, r.field, r.op, r.workload, r.inputs)) AS series_id,
       s.toolchain, a.proved, coalesce(a.proved_reason, '') AS proved_reason,
       a.constant_time, coalesce(a.constant_time_reason, '') AS constant_time_reason,
       a.reentrant, coalesce(a.reentrant_reason, '') AS reentrant_reason, coalesce(a.warning, '') AS warning,
       coalesce(s.is_plain, false) AS is_plain, r.is_retired
FROM dash.races r
JOIN rankings stored ON stored.id = r.id
JOIN projects project ON project.id = r.project_id
JOIN devices device ON device.id = r.device_id
CROSS JOIN LATERAL (
    SELECT entry.*, (rank() OVER (kind ORDER BY entry.rank))::integer AS place,
           entry.relative / min(entry.relative) OVER kind AS over_leader
    FROM jsonb_to_recordset(stored.standings -> 'rows') AS entry(
        kernel text, variant text, toolchain text, build text, reduction text, rank integer, lanes integer,
        ns_per_op float8, ns_low float8, ns_high float8, relative float8,
        input_bound float8, output_bound float8, subtraction_rate float8, is_plain boolean)
    WHERE (entry.kernel LIKE 'lib:%' OR project.listed_bundle IS NULL OR EXISTS (
              SELECT FROM main_builds b
              WHERE (b.project_id, b.kernel, b.variant, b.field) = (r.project_id, entry.kernel, entry.variant, r.field)
                AND device.target = ANY(b.targets) AND coalesce(r.op = ANY(b.ops), true)))
      AND NOT EXISTS (
              SELECT FROM checks c
              WHERE (c.device_id, c.build) = (r.device_id, entry.build) AND c.status <> 'ok'
                AND c.input_bound <= entry.input_bound OFFSET 0)
      -- A wrong answer counts wherever it was seen. A failure to build or run counts on its own device.
      AND NOT EXISTS (
              SELECT FROM series e
              WHERE (e.project_id, e.kernel, e.variant, e.field) = (r.project_id, entry.kernel, entry.variant, r.field)
                AND e.broken_as = 'wrong'
                AND (e.device_id = r.device_id OR (SELECT duty FROM devices WHERE id = e.device_id) <> 'retired')
              OFFSET 0)
      AND NOT EXISTS (
              SELECT FROM series e
              WHERE (e.project_id, e.kernel, e.variant, e.field) = (r.project_id, entry.kernel, entry.variant, r.field)
                AND e.broken_as = 'failed' AND e.device_id = r.device_id OFFSET 0)
    WINDOW kind AS (PARTITION BY entry.reduction = 'lazy')
) s
LEFT JOIN analyses a
       ON (a.device_id, a.build, a.input_bound, a.output_bound) = (r.device_id, s.build, s.input_bound, s.output_bound);

CREATE OR REPLACE VIEW dash.winners AS
SELECT r.id AS race_id, r.project_id, r.device_id, r.device, r.field, r.op, r.workload, r.inputs, r.task,
       r.submission_id, r.sha, r.measured_at, w.is_lazy, w.forms[1] AS form, w.forms[2:] AS tied_with,
       w.kernel, w.variant, w.ns_per_op, r.is_retired
FROM dash.races r
CROSS JOIN LATERAL (
    SELECT is_lazy, array_agg(form ORDER BY ns_per_op) AS forms, (array_agg(kernel ORDER BY ns_per_op))[1] AS kernel,
           (array_agg(variant ORDER BY ns_per_op))[1] AS variant, min(ns_per_op) AS ns_per_op
    FROM dash.rankings WHERE race_id = r.id AND rank = 1
    GROUP BY is_lazy
) w;
