ALTER TABLE analyses ADD profiles jsonb NOT NULL DEFAULT '{}';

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
       coalesce(r.threshold, s.threshold) AS threshold,
       a.profiles -> (r.op || ' ' || r.workload) AS profile,
       (SELECT b.profiles -> (r.op || ' ' || r.workload) FROM analyses b
        WHERE (b.device_id, b.build) = (j.device_id, r.base_build) AND b.profiles <> '{}' LIMIT 1) AS base_profile
FROM results r
JOIN jobs j ON j.id = r.job_id
JOIN submissions s ON s.id = j.submission_id
JOIN devices d ON d.id = j.device_id
LEFT JOIN analyses a
       ON (a.device_id, a.build, a.input_bound, a.output_bound) = (j.device_id, r.build, r.input_bound, r.output_bound);
