ALTER TABLE submissions ADD kernel_thresholds jsonb NOT NULL DEFAULT '{}';
ALTER TABLE results ADD threshold float8;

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
       a.reentrant, coalesce(a.reentrant_reason, '') AS reentrant_reason, coalesce(a.warning, '') AS warning,
       coalesce(r.threshold, s.threshold) AS threshold
FROM results r
JOIN jobs j ON j.id = r.job_id
JOIN submissions s ON s.id = j.submission_id
JOIN devices d ON d.id = j.device_id
LEFT JOIN analyses a
       ON (a.device_id, a.build, a.input_bound, a.output_bound) = (j.device_id, r.build, r.input_bound, r.output_bound);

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
