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
       coalesce(s.is_plain, false) AS is_plain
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
