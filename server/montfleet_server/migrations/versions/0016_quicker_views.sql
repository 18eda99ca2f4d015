CREATE INDEX findings_standing_idx ON findings (series_id) WHERE NOT is_fixed;

-- It stays with the tables' owner, so no policy is tested for each result that it counts. Grafana cannot reach it, and
-- the views give it only jobs that have passed their own policy.
CREATE VIEW tallies AS SELECT job_id, verdict, count(*) AS cases FROM results GROUP BY job_id, verdict;

-- Each OFFSET 0 from here on keeps its subquery a look-up, where PostgreSQL would rather read a whole table.
CREATE OR REPLACE VIEW dash.submissions AS
SELECT s.id, s.project_id, p.name AS project, s.ref, s.trigger, s.submitted_by, s.on_main, s.filters, s.threshold,
       s.state, s.error, s.approved_by,
       NOT s.is_trusted AND s.approved_by IS NULL AND s.state IN ('queued', 'running') AS awaits_approval,
       s.head_id, head.sha AS head, head.subject, head.author, s.base_id, base.sha AS base, s.created_at, s.finished_at,
       (SELECT coalesce(jsonb_object_agg(verdict, cases), '{}')
        FROM (SELECT tally.verdict, sum(tally.cases) AS cases
              FROM jobs j,
                   LATERAL (SELECT * FROM tallies WHERE job_id = j.id OFFSET 0) tally
              WHERE j.submission_id = s.id AND j.purpose = 'judge'
              GROUP BY tally.verdict) total) AS counts,
       s.outcome, s.outcome_reason, s.notes
FROM submissions s
JOIN projects p ON p.id = s.project_id
JOIN commits head ON head.id = s.head_id
LEFT JOIN commits base ON base.id = s.base_id;

CREATE OR REPLACE VIEW dash.jobs AS
SELECT j.id, s.project_id, j.submission_id, s.ref, j.device_id, d.name AS device, j.purpose, j.priority, j.state,
       j.activity, j.attempt, j.faults, j.error, j.environment, j.head_id, j.base_id,
       j.queued_at, j.started_at, j.finished_at,
       (SELECT coalesce(jsonb_object_agg(verdict, cases), '{}') FROM tallies WHERE job_id = j.id) AS counts,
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

CREATE OR REPLACE VIEW dash.causes AS
SELECT p.series_id, head.project_id, p.commit_id, c.id AS cause_id, c.position, c.sha, c.subject, c.author,
       c.committed_at, since.sha AS since, found.alert_id
FROM points p
JOIN submissions s ON s.id = p.submission_id
JOIN commits head ON head.id = p.commit_id
LEFT JOIN commits base ON base.id = s.base_id
LEFT JOIN LATERAL (
    SELECT min(a.id) AS alert_id, min(a.commit_id) AS commit_id,
           min(a.since_id) FILTER (WHERE a.blame = 'range') AS since_id
    FROM (SELECT id FROM commits
          WHERE project_id = head.project_id AND position > base.position AND position <= head.position OFFSET 0) pushed,
         LATERAL (SELECT * FROM alerts WHERE (commit_id, kind) = (pushed.id, p.verdict) OFFSET 0) a
    WHERE a.blame <> 'creep' AND EXISTS (SELECT FROM findings WHERE (alert_id, series_id) = (a.id, p.series_id) OFFSET 0)
    HAVING count(*) = 1
) found ON true
CROSS JOIN LATERAL (
    SELECT * FROM commits
    WHERE id = coalesce(found.commit_id, s.last_change_id, CASE WHEN s.has_several_changes IS NULL THEN head.id END)
    OFFSET 0
) c
LEFT JOIN commits since ON since.id = CASE WHEN found.alert_id IS NOT NULL THEN found.since_id
                                           WHEN s.has_several_changes THEN base.id END;

-- Its plan is kept. As a subquery it would be planned again for each column of each query.
CREATE FUNCTION dash.cause_of(series bigint, at_commit bigint) RETURNS dash.causes STABLE
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan
AS 'BEGIN RETURN (SELECT c FROM dash.causes c WHERE (series_id, commit_id) = (series, at_commit)); END';

CREATE OR REPLACE VIEW dash.movers AS
SELECT e.project_id, e.id AS series_id, e.device_id, e.device, e.kernel, e.variant, e.field, e.form, e.task,
       p.verdict, p.change, abs(ln(1 + p.change)) AS magnitude, p.submission_id,
       coalesce((dash.cause_of(e.id, c.id)).cause_id, c.id) AS commit_id,
       coalesce((dash.cause_of(e.id, c.id)).position, c.position) AS position,
       coalesce((dash.cause_of(e.id, c.id)).sha, c.sha) AS sha,
       coalesce((dash.cause_of(e.id, c.id)).subject, c.subject) AS subject,
       coalesce((dash.cause_of(e.id, c.id)).committed_at, c.committed_at) AS committed_at,
       (dash.cause_of(e.id, c.id)).since, e.is_removed, e.is_retired
FROM projects project
CROSS JOIN LATERAL (
    SELECT * FROM commits WHERE project_id = project.id AND position IS NOT NULL ORDER BY position DESC LIMIT 100
) c
CROSS JOIN LATERAL (SELECT * FROM points WHERE commit_id = c.id AND verdict IN ('slower', 'faster') OFFSET 0) p
JOIN dash.series e ON e.id = p.series_id AND e.project_id = project.id;

CREATE OR REPLACE VIEW dash.alerts AS
SELECT a.id, a.project_id, p.name AS project, a.kind, a.state, a.state IN ('open', 'acknowledged') AS is_unresolved,
       CASE WHEN a.kind <> 'slower' THEN 'critical' WHEN worst.change >= 0.03 THEN 'major' ELSE 'minor' END AS severity,
       a.blame, a.commit_id, c.position, c.sha, c.subject, c.author, since.sha AS since, fix.sha AS fixed_by,
       a.submission_id, a.reason, a.triaged_by, a.created_at,
       worst.series_id, e.device_id, e.device, e.kernel, e.form, e.field, e.task,
       worst.change, worst.change_low, worst.change_high,
       (SELECT count(*) FROM findings WHERE alert_id = a.id) AS findings,
       (SELECT count(DISTINCT (SELECT kernel FROM series WHERE id = series_id)) FROM findings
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
        FROM findings f,
             LATERAL (SELECT name, duty FROM devices
                      WHERE id = (SELECT device_id FROM series WHERE id = f.series_id) OFFSET 0) d
        WHERE f.alert_id = a.id AND NOT (f.is_fixed OR f.is_accepted)
          AND EXISTS (SELECT FROM devices WHERE duty = 'retired')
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
