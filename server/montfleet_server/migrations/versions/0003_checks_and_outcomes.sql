-- Devices that are not waited for. Only a browser that joined by link has an unknown CPU.
ALTER TABLE devices ADD is_optional boolean NOT NULL DEFAULT false;
UPDATE devices SET is_optional = true WHERE kind = 'browser' AND environment ->> 'cpu' = 'unknown';

ALTER TABLE jobs ADD is_required boolean NOT NULL DEFAULT true, ADD awaits_analysis boolean NOT NULL DEFAULT false;
-- That a device is drained now does not excuse a job that it left unanswered before.
UPDATE jobs j SET is_required = false FROM devices d
WHERE d.id = j.device_id AND (d.is_optional OR d.duty = 'draining' AND j.finished_at IS NULL);
UPDATE jobs SET awaits_analysis = true WHERE state = 'analysing';

ALTER TABLE submissions ADD outcome varchar(32), ADD outcome_reason text;

ALTER TABLE results ADD not_compared varchar(32), ADD input_bound float8, ADD output_bound float8;
UPDATE results SET not_compared = CASE WHEN reason LIKE 'the base was wrong%' THEN 'base-wrong' ELSE 'base-broken' END
WHERE verdict = 'added' AND reason LIKE 'the base was %';
-- A base that could not be read made every kernel look new, on every device.
UPDATE results r SET not_compared = 'base-unreadable'
FROM jobs j JOIN submissions s ON s.id = j.submission_id
WHERE r.job_id = j.id AND r.verdict = 'added' AND j.purpose = 'judge' AND j.base_id IS NOT NULL AND s.filters = '{}'
  AND NOT EXISTS (
      SELECT FROM jobs sibling JOIN results other ON other.job_id = sibling.id
      WHERE sibling.submission_id = s.id AND sibling.purpose = 'judge'
        AND (other.base_build IS NOT NULL OR other.verdict = 'removed' OR other.not_compared IS NOT NULL));

-- A loosened bound had no verdict of its own, and only its reason tells. `slower` outranks it, then as now.
WITH weakened AS (
    UPDATE results SET verdict = 'weakened'
    WHERE verdict IN ('inconclusive', 'checked', 'identical')
      AND (reason LIKE 'its results may now reach %' OR reason LIKE 'it now takes operands below %')
    RETURNING job_id, kernel, variant, field, op, workload, inputs
)
UPDATE points p SET verdict = 'weakened'
FROM weakened r
JOIN jobs j ON j.id = r.job_id AND j.purpose = 'judge'
JOIN series e ON e.device_id = j.device_id AND r.kernel = ANY(e.former_names || e.kernel)
 AND (e.variant, e.field, e.op, e.workload, e.inputs) = (r.variant, r.field, r.op, r.workload, r.inputs)
WHERE (p.series_id, p.commit_id, p.submission_id) = (e.id, j.head_id, j.submission_id);

CREATE TABLE checks (
    device_id bigint NOT NULL REFERENCES devices,
    build text NOT NULL,
    input_bound float8 NOT NULL,
    status varchar(32) NOT NULL,
    fault jsonb,
    checked_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (device_id, build, input_bound)
);
CREATE INDEX checks_faults_idx ON checks (device_id, build) WHERE status <> 'ok';
-- Wrong answers that are on record. Their input bound is not, so each holds wherever its counterexample is allowed.
INSERT INTO checks (device_id, build, input_bound, status, fault)
SELECT DISTINCT ON (j.device_id, r.build) j.device_id, r.build, 'Infinity', 'wrong',
       jsonb_build_object('status', 'wrong', 'reason', r.reason, 'counterexample', r.counterexample, 'build', r.build)
FROM results r JOIN jobs j ON j.id = r.job_id
WHERE r.verdict = 'wrong' AND r.build IS NOT NULL
ORDER BY j.device_id, r.build, r.id;

CREATE TABLE analyses (
    device_id bigint NOT NULL REFERENCES devices,
    build text NOT NULL,
    input_bound float8 NOT NULL,
    output_bound float8 NOT NULL,
    proved boolean,
    proved_reason text NOT NULL,
    constant_time boolean,
    constant_time_reason text NOT NULL,
    reentrant boolean,
    reentrant_reason text NOT NULL,
    warning text NOT NULL,
    PRIMARY KEY (device_id, build, input_bound, output_bound)
);

ALTER TABLE series ADD broken_as varchar(32);
CREATE INDEX series_broken_idx ON series (project_id, kernel, variant, field, broken_as, device_id)
WHERE broken_as IS NOT NULL;
UPDATE series e SET broken_as = p.verdict FROM points p
WHERE (p.series_id, p.commit_id) = (e.id, e.latest_id) AND p.verdict IN ('wrong', 'failed');

ALTER TABLE projects ADD listed_bundle text;
CREATE TABLE main_builds (
    project_id bigint NOT NULL REFERENCES projects,
    kernel text NOT NULL,
    variant text NOT NULL,
    field text NOT NULL,
    targets text[] NOT NULL,
    PRIMARY KEY (project_id, kernel, variant, field)
);

CREATE TABLE searches (
    job_id bigint PRIMARY KEY REFERENCES jobs,
    kind varchar(32) NOT NULL,
    origin text,
    tip text NOT NULL,
    good text,
    span text[] NOT NULL,
    unusable text[] NOT NULL,
    last_change text
);
CREATE TABLE search_cases (
    job_id bigint NOT NULL REFERENCES searches,
    series_id bigint NOT NULL REFERENCES series,
    origin_build text,
    good_build text,
    bad_build text,
    reason text,
    change float8,
    change_low float8,
    change_high float8,
    PRIMARY KEY (job_id, series_id)
);
INSERT INTO searches (job_id, kind, origin, tip, good, span, unusable)
SELECT j.id, l.kind, l.origin, l.tip, l.good, l.span, l.unusable
FROM jobs j, jsonb_to_record(j.lead) AS l(kind text, origin text, tip text, good text, span text[], unusable text[])
WHERE j.lead IS NOT NULL;
INSERT INTO search_cases
SELECT j.id, c.series, c.origin_build, c.good_build, c.bad_build, c.size ->> 'reason', (c.size ->> 'change')::float8,
       (c.size ->> 'change_low')::float8, (c.size ->> 'change_high')::float8
FROM jobs j, jsonb_to_recordset(j.lead -> 'suspects')
    AS c(series bigint, origin_build text, good_build text, bad_build text, size jsonb);
ALTER TABLE jobs DROP lead;

-- Views keep their columns, and gain new ones at the end.
CREATE OR REPLACE FUNCTION dash.verdict_order(verdict text) RETURNS integer IMMUTABLE PARALLEL SAFE
RETURN array_position(ARRAY['wrong', 'failed', 'slower', 'weakened', 'inconclusive', 'unanswered', 'faster', 'added',
                            'removed', 'same', 'checked', 'identical', 'skipped'], verdict) - 1;

CREATE OR REPLACE VIEW dash.devices AS
SELECT d.id, d.name, a.name AS agent, a.labels, d.kind, d.target, d.features, d.toolchain, d.sandboxed, d.environment,
       d.duty, presence.is_online, a.last_seen_at,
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

CREATE OR REPLACE VIEW dash.submissions AS
SELECT s.id, s.project_id, p.name AS project, s.ref, s.trigger, s.submitted_by, s.on_main, s.filters, s.threshold,
       s.state, s.error, s.approved_by,
       NOT s.is_trusted AND s.approved_by IS NULL AND s.state IN ('queued', 'running') AS awaits_approval,
       s.head_id, head.sha AS head, head.subject, head.author, s.base_id, base.sha AS base, s.created_at, s.finished_at,
       (SELECT coalesce(jsonb_object_agg(verdict, cases), '{}')
        FROM (SELECT tally.verdict, sum(tally.cases) AS cases
              FROM jobs j,
                   LATERAL (SELECT verdict, count(*) AS cases FROM results WHERE job_id = j.id GROUP BY verdict) tally
              WHERE j.submission_id = s.id AND j.purpose = 'judge'
              GROUP BY tally.verdict) total) AS counts,
       s.outcome, s.outcome_reason
FROM submissions s
JOIN projects p ON p.id = s.project_id
JOIN commits head ON head.id = s.head_id
LEFT JOIN commits base ON base.id = s.base_id;

COMMENT ON VIEW dash.submissions IS
'A submission. `outcome` is null until it is known. `counts` maps each verdict to its cases, leaving out follow-ups.';

CREATE OR REPLACE VIEW dash.jobs AS
SELECT j.id, s.project_id, j.submission_id, s.ref, j.device_id, d.name AS device, j.purpose, j.priority, j.state,
       j.activity, j.attempt, j.faults, j.error, j.environment, j.head_id, j.base_id,
       j.queued_at, j.started_at, j.finished_at,
       (SELECT coalesce(jsonb_object_agg(verdict, cases), '{}')
        FROM (SELECT verdict, count(*) AS cases FROM results WHERE job_id = j.id GROUP BY verdict) tally) AS counts,
       j.is_required,
       CASE WHEN j.state <> 'queued' THEN j.activity
            ELSE (SELECT CASE WHEN state = 'offline' THEN 'the device is offline'
                              WHEN state = 'draining' THEN 'the device is drained' ELSE '' END
                  FROM dash.devices WHERE id = j.device_id) END AS progress
FROM jobs j
JOIN submissions s ON s.id = j.submission_id
JOIN devices d ON d.id = j.device_id;
COMMENT ON VIEW dash.jobs IS
'One device''s share of a submission. It is open while `finished_at` is null. `progress` is its `activity`, or why '
'it is still queued.';

CREATE OR REPLACE VIEW dash.results AS
SELECT r.id, s.project_id, j.submission_id, r.job_id, j.purpose, j.device_id, d.name AS device, d.toolchain,
       r.kernel, r.variant, r.field, r.op, r.workload, r.inputs,
       dash.form(r.kernel, r.variant) AS form, dash.task(r.op, r.workload, r.inputs) AS task,
       r.verdict, dash.verdict_order(r.verdict) AS verdict_order, r.reason, r.change, r.change_low, r.change_high,
       r.ns_per_op, r.base_ns_per_op, r.build, r.base_build, r.log, r.counterexample, r.conditions,
       (SELECT e.id FROM series e
        WHERE (e.project_id, e.device_id, e.toolchain) = (s.project_id, j.device_id, d.toolchain)
          AND (e.kernel, e.variant, e.field, e.op, e.workload, e.inputs)
            = (r.kernel, r.variant, r.field, r.op, r.workload, r.inputs)) AS series_id,
       r.not_compared, a.proved, coalesce(a.proved_reason, '') AS proved_reason,
       a.constant_time, coalesce(a.constant_time_reason, '') AS constant_time_reason,
       a.reentrant, coalesce(a.reentrant_reason, '') AS reentrant_reason, coalesce(a.warning, '') AS warning
FROM results r
JOIN jobs j ON j.id = r.job_id
JOIN submissions s ON s.id = j.submission_id
JOIN devices d ON d.id = j.device_id
LEFT JOIN analyses a
       ON (a.device_id, a.build, a.input_bound, a.output_bound) = (j.device_id, r.build, r.input_bound, r.output_bound);
COMMENT ON VIEW dash.results IS
'The verdict on one case in one job. A submission''s own have the `purpose` judge. `verdict_order` is 0 for the worst. '
'`not_compared` is base-wrong, base-broken or base-unreadable where the base had nothing to set it against.';

CREATE OR REPLACE VIEW dash.findings AS
SELECT f.id, a.project_id, f.alert_id, a.kind, a.state, f.series_id, e.device_id, e.device,
       e.kernel, e.variant, e.field, e.form, e.task, f.change, f.change_low, f.change_high, f.reason, f.is_fixed,
       good.sha AS good, f.bad_id AS commit_id, bad.position, bad.sha, bad.committed_at,
       e.op, e.workload, e.inputs
FROM findings f
JOIN alerts a ON a.id = f.alert_id
JOIN dash.series e ON e.id = f.series_id
JOIN commits bad ON bad.id = f.bad_id
LEFT JOIN commits good ON good.id = f.good_id;

-- Sorts an alert's findings with the worst first: those that still stand, and of those the largest.
CREATE FUNCTION dash.finding_order(is_fixed boolean, change float8) RETURNS float8[] IMMUTABLE PARALLEL SAFE
RETURN ARRAY[is_fixed::integer, -coalesce(change, 0)];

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
       p.suite_folder, p.threshold, e.variant, e.op, e.workload, e.inputs,
       (SELECT local_name FROM devices WHERE id = e.device_id) AS local_device,
       (SELECT sha FROM commits WHERE id = worst.good_id) AS good,
       (SELECT sha FROM commits WHERE id = worst.bad_id) AS bad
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
'An alert. The columns from `series_id` to `change_high`, and from `variant` on, are its worst finding''s. '
'`local_device` is that device as its agent names it.';

CREATE VIEW dash.checks AS
SELECT c.device_id, d.name AS device, c.build, c.input_bound, c.status, c.fault ->> 'reason' AS reason,
       NULLIF(c.fault -> 'counterexample', 'null') AS counterexample, c.checked_at
FROM checks c
JOIN devices d ON d.id = c.device_id;
COMMENT ON VIEW dash.checks IS
'Whether a build is right on a device, for operands below `input_bound` times p. A fault is never taken back.';

-- A ranking is stored as it was measured. What main no longer offers, or is known to be broken, is left out here, and
-- the rest close up. OFFSET 0 keeps each test a look-up for one entry, rather than a pass over all that is broken.
CREATE OR REPLACE VIEW dash.rankings AS
SELECT r.id AS race_id, r.project_id, r.device_id, r.device, r.field, r.op, r.workload, r.inputs, r.task,
       r.submission_id, r.sha, r.measured_at, s.kernel, s.variant, dash.form(s.kernel, s.variant) AS form,
       s.reduction, s.reduction = 'lazy' AS is_lazy, s.place AS rank, s.ns_per_op, s.ns_low, s.ns_high,
       s.over_leader AS relative, s.lanes, s.input_bound, s.output_bound, s.subtraction_rate, s.build,
       (SELECT e.id FROM series e
        WHERE (e.project_id, e.device_id, e.toolchain) = (r.project_id, r.device_id, s.toolchain)
          AND (e.kernel, e.variant, e.field, e.op, e.workload, e.inputs)
            = (s.kernel, s.variant, r.field, r.op, r.workload, r.inputs)) AS series_id,
       s.toolchain, a.proved, coalesce(a.proved_reason, '') AS proved_reason,
       a.constant_time, coalesce(a.constant_time_reason, '') AS constant_time_reason,
       a.reentrant, coalesce(a.reentrant_reason, '') AS reentrant_reason, coalesce(a.warning, '') AS warning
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
        input_bound float8, output_bound float8, subtraction_rate float8)
    WHERE (entry.kernel LIKE 'lib:%' OR project.listed_bundle IS NULL OR EXISTS (
              SELECT FROM main_builds b
              WHERE (b.project_id, b.kernel, b.variant, b.field) = (r.project_id, entry.kernel, entry.variant, r.field)
                AND device.target = ANY(b.targets)))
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
COMMENT ON VIEW dash.rankings IS
'A kernel''s place in a current ranking, while main has it and it is sound. Lazy kernels are ranked apart, and tied '
'kernels share a `rank`.';

CREATE OR REPLACE VIEW dash.winners AS
SELECT r.id AS race_id, r.project_id, r.device_id, r.device, r.field, r.op, r.workload, r.inputs, r.task,
       r.submission_id, r.sha, r.measured_at, w.is_lazy, w.forms[1] AS form, w.forms[2:] AS tied_with,
       w.kernel, w.variant, w.ns_per_op
FROM dash.races r
CROSS JOIN LATERAL (
    SELECT is_lazy, array_agg(form ORDER BY ns_per_op) AS forms, (array_agg(kernel ORDER BY ns_per_op))[1] AS kernel,
           (array_agg(variant ORDER BY ns_per_op))[1] AS variant, min(ns_per_op) AS ns_per_op
    FROM dash.rankings WHERE race_id = r.id AND rank = 1
    GROUP BY is_lazy
) w;
