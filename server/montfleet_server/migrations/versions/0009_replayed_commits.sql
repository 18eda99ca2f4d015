ALTER TABLE commits ADD is_replayed boolean NOT NULL DEFAULT false,
    DROP CONSTRAINT commits_project_id_sha_key,
    ADD CONSTRAINT commits_project_id_sha_bundle_digest_key UNIQUE (project_id, sha, bundle_digest);

ALTER TABLE submissions ADD notes text[] NOT NULL DEFAULT '{}';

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
       s.outcome, s.outcome_reason, s.notes
FROM submissions s
JOIN projects p ON p.id = s.project_id
JOIN commits head ON head.id = s.head_id
LEFT JOIN commits base ON base.id = s.base_id;
