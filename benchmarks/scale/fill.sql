-- A history of main, with one commit an hour. Every fifth commit changes a fifth of the kernels, and every fiftieth,
-- counting back from the last, changes them all. Those are ranked afresh. Ids are computed, so nothing is looked up.
-- `size` and `cases` are temporary tables that the caller has made.
SET session_replication_role = replica;  -- No foreign key is checked.
TRUNCATE projects, tokens RESTART IDENTITY CASCADE;  -- A fill that was interrupted has used up ids.

INSERT INTO projects (name, repository, main_branch, suite_folder, threshold, polls, remeasure_hours, webhook_secret,
                      is_public, in_grafana, listed_bundle)
SELECT 'scale', '/nowhere', 'main', 'kernels', 0.005, false, 0, gen_random_uuid(), false, true, digest FROM bundles;
INSERT INTO main_builds (project_id, kernel, variant, field, targets)
SELECT DISTINCT 1, kernel, variant, field, '{x86_64, aarch64, wasm32}'::text[] FROM cases;

INSERT INTO tokens (name, role, use, secret_hash)
SELECT 'pi' || n, 'agent', 'bearer', gen_random_uuid() FROM size, generate_series(1, devices) n;
INSERT INTO agents (name, token_id, labels) SELECT name, id, '{}' FROM tokens WHERE role = 'agent' ORDER BY id;
INSERT INTO devices (agent_id, local_name, name, kind, target, features, toolchain, sandboxed, environment, is_offered,
                     duty)
SELECT id, 'host', name || '/host', 'host', 'aarch64', '{}', 'zig', true, '{"compiler": "1"}', true, 'active'
FROM agents ORDER BY id;

INSERT INTO commits (project_id, sha, subject, author, committed_at, bundle_digest, position)
SELECT 1, left(md5(n::text) || md5('sha' || n), 40), 'Change number ' || n, 'Ada',
       now() - (commits - n) * interval '1 hour', (SELECT digest FROM bundles), n - 1
FROM size, generate_series(1, commits) n;

INSERT INTO submissions (project_id, ref, head_id, base_id, on_main, trigger, filters, threshold, is_trusted, state,
                         outcome, outcome_reason, created_at, finished_at)
SELECT 1, 'main', id, NULLIF(id - 1, 0), true, 'push', '{}', 0.005, true, 'done',
       'passed', 'nothing wrong, and nothing slower', committed_at, committed_at
FROM commits ORDER BY id;

INSERT INTO jobs (submission_id, device_id, purpose, priority, head_id, base_id, selection, ranks, state, attempt,
                  faults, activity, environment, queued_at, started_at, finished_at, has_samples)
SELECT s.id, d.id, 'judge', 20, head_id, base_id, '{}', 'changed-fields', 'done', 1, 0, '', d.environment,
       s.created_at, s.created_at, s.finished_at, false
FROM submissions s, devices d ORDER BY s.id, d.id;

-- What happened to each case at each commit. Devices differ only in pace.
CREATE TEMPORARY TABLE story AS
SELECT *, lag(build) OVER (PARTITION BY number ORDER BY commit_id) AS base_build
FROM (
    SELECT c.id AS commit_id, cases.*, is_changed, CASE WHEN is_changed AND c.id > 1 THEN drawn END AS change,
           CASE WHEN c.id = 1 THEN 'added' WHEN NOT is_changed THEN 'identical'
                WHEN drawn > 0.005 THEN 'slower' WHEN drawn < -0.005 THEN 'faster' ELSE 'same' END AS verdict,
           20 + kernel_number + number % 4 * 10 + sin(c.id / 5) / 10 AS ns,
           encode(sha256(concat(kernel, variant, field, max(c.id) FILTER (WHERE is_changed) OVER earlier)::bytea), 'hex')
               AS build
    FROM size, commits c, cases, sin(c.id * 7 + number) wave,
         LATERAL (SELECT c.id = 1 OR (commits - c.id) % 50 = 0
                         OR (c.id % 5 = 0 AND c.id / 5 % 5 = kernel_number % 5) AS is_changed,
                         greatest(abs(wave), 0.5) ^ 100 * wave * 0.08 AS drawn) fate
    WINDOW earlier AS (PARTITION BY number ORDER BY c.id)
) told;
CREATE INDEX ON story (commit_id, number);
ANALYZE story, jobs, commits, size;

UPDATE submissions SET outcome = 'failed', outcome_reason = slower * devices || ' slower'
FROM size, (SELECT commit_id, count(*) AS slower FROM story WHERE verdict = 'slower' GROUP BY commit_id) slowed
WHERE head_id = commit_id;

INSERT INTO checks (device_id, build, input_bound, status, checked_at)
SELECT d.id, build, 1, 'ok', committed_at
FROM (SELECT DISTINCT commit_id, build FROM story WHERE is_changed) builds
JOIN commits c ON c.id = commit_id, devices d ORDER BY c.id, d.id;
-- Every tenth commit also had a wrong draft, on a branch. Rankings must look past those faults.
INSERT INTO checks (device_id, build, input_bound, status, fault, checked_at)
SELECT d.id, draft, 1, 'wrong', jsonb_build_object('status', 'wrong', 'reason', 'wrong', 'build', draft), committed_at
FROM commits c, encode(sha256(c.sha::bytea), 'hex') draft, devices d WHERE c.id % 10 = 0;
INSERT INTO project_builds (build, project_id) SELECT DISTINCT build, 1 FROM checks;
INSERT INTO analyses
SELECT device_id, build, 1, 1, true, '', true, '', true, '', '',
       jsonb_build_object('mul chain', profile, 'mul batch', profile)
FROM checks, jsonb_build_object('instructions', '{"multiply": 36, "add": 72, "load": 12, "store": 4}'::jsonb,
                                'code_bytes', 640, 'stack_bytes', 48) profile
WHERE status = 'ok';

-- One job after another, as they would have arrived.
CREATE TEMPORARY VIEW answers AS
SELECT j.id AS job_id, device_id, finished_at, s.*, ns * (1 + device_id / 10.0)::float8 AS paced,
       (device_id - 1) * (SELECT cases FROM size) + number AS series_id, commit_id = 1 OR commit_id % 5 = 0 AS is_ranked
FROM (SELECT * FROM jobs ORDER BY id) j, LATERAL (SELECT * FROM story WHERE commit_id = j.head_id OFFSET 0) s;

INSERT INTO results (job_id, kernel, variant, field, op, workload, inputs, verdict, reason, change, change_low,
                     change_high, ns_per_op, base_ns_per_op, build, base_build, former_names, log, input_bound,
                     output_bound, threshold)
SELECT job_id, kernel, variant, field, 'mul', workload, 'uniform', verdict,
       CASE WHEN is_changed THEN verdict || ' (40 launches)' ELSE 'the same machine code as the base' END,
       change, change - 0.002, change + 0.002, CASE WHEN is_changed THEN paced END, paced / (1 + change),
       build, base_build, '{}', '', 1, 1, 0.005
FROM answers;

INSERT INTO series (project_id, device_id, toolchain, kernel, variant, field, op, workload, inputs, former_names,
                    latest_id, latest_build, anchor_id, anchor_build)
SELECT 1, d.id, 'zig', kernel, variant, field, 'mul', workload, 'uniform', '{}', commit_id, build, commit_id, build
FROM devices d, size, story WHERE commit_id = commits ORDER BY d.id, number;

INSERT INTO measurements (id, series_id, job_id, build, ns_per_op, ns_low, ns_high, measured_at)
SELECT commit_id / 5 * devices * cases + series_id, series_id, job_id, build, paced, paced * 0.99, paced * 1.01,
       finished_at
FROM (SELECT * FROM answers WHERE is_ranked OFFSET 0) ranked, size;
SELECT setval(pg_get_serial_sequence('measurements', 'id'), max(id)) FROM measurements;

INSERT INTO points (series_id, commit_id, submission_id, verdict, change, measurement_id)
SELECT series_id, commit_id, commit_id, verdict, change, commit_id / 5 * (SELECT devices * cases FROM size) + series_id
FROM answers;

INSERT INTO shifts (series_id, measurement_id, cause, detail, change)
SELECT e.id, n / 5 * devices * cases + e.id, 'environment', 'kernel: 6.1 to 6.6', 0.01
FROM size, generate_series(100, commits, 100) n, series e;

-- Only a current ranking's standings are ever read, so the others have none.
INSERT INTO rankings (job_id, project_id, device_id, field, op, workload, inputs, is_current, standings, measured_at)
SELECT j.id, 1, device_id, field, 'mul', workload, 'uniform', false, '{"rows": []}', finished_at
FROM jobs j, (SELECT DISTINCT field, workload FROM cases) tasks WHERE head_id % 5 = 0 ORDER BY j.id;
UPDATE rankings r SET is_current = true, standings = jsonb_build_object('rows', (
    SELECT jsonb_agg(jsonb_build_object(
        'kernel', kernel, 'variant', variant, 'field', field, 'op', 'mul', 'workload', workload, 'inputs', 'uniform',
        'device', (SELECT name FROM devices WHERE id = r.device_id), 'toolchain', 'zig', 'status', 'ok', 'build', build,
        'reduction', CASE WHEN kernel_number % 25 < 20 THEN 'branch-free' ELSE 'lazy' END, 'rank', kernel_number % 20 + 1,
        'lanes', 1, 'input_bound', 1, 'output_bound', 1, 'relative', 1 + kernel_number % 20 / 40.0,
        'subtraction_rate', null, 'ns_per_op', paced, 'ns_low', paced * 0.99, 'ns_high', paced * 1.01) ORDER BY paced)
    FROM answers a WHERE (a.job_id, a.field, a.workload) = (r.job_id, r.field, r.workload)))
WHERE job_id IN (SELECT id FROM jobs WHERE head_id = (SELECT commits FROM size));

-- An alert for each commit that slowed something. Those of the last 100 commits are open.
INSERT INTO alerts (project_id, kind, commit_id, since_id, blame, submission_id, state, created_at)
SELECT 1, 'slower', id, id - 1, 'commit', id, CASE WHEN id > commits - 100 THEN 'open' ELSE 'fixed' END, committed_at
FROM commits, size WHERE id IN (SELECT commit_id FROM story WHERE verdict = 'slower') ORDER BY id;
INSERT INTO findings (alert_id, series_id, good_id, good_build, bad_id, checked_build, change, change_low, change_high,
                      reason, is_fixed, kernel_then, checked_at_id, first_change)
SELECT a.id, e.id, since_id, base_build, commit_id, latest_build, change, change - 0.002, change + 0.002,
       'slower (40 launches)', state = 'fixed', e.kernel, commit_id, change
FROM alerts a JOIN story USING (commit_id) JOIN series e ON (e.id - 1) % (SELECT cases FROM size) + 1 = number
WHERE verdict = 'slower' ORDER BY a.id;

INSERT INTO readings (device_id, taken_at, temperature_c, frequency_mhz, noise)
SELECT d.id, taken_at, 50 + 10 * random(), 2400, 0.01 * random()
FROM generate_series((SELECT min(committed_at) FROM commits), now(), '5 minutes') taken_at, devices d;

-- A fork that waits for approval, so that every device has a queue.
INSERT INTO submissions (project_id, ref, head_id, base_id, on_main, trigger, filters, threshold, is_trusted, state)
SELECT 1, 'pull/1/head', commits, commits - 1, false, 'pull-request', '{}', 0.005, false, 'queued' FROM size;
INSERT INTO jobs (submission_id, device_id, purpose, priority, head_id, base_id, selection, ranks, state, attempt,
                  faults, activity)
SELECT commits + 1, id, 'judge', 0, commits, commits - 1, '{}', 'new-kernels', 'held', 0, 0, '' FROM size, devices;

INSERT INTO listings (build, text)
SELECT build, (SELECT string_agg('mul x' || n % 31 || ', x1, x' || ascii(substr(build, n / 99 + 1)) % 31, E'\n')
               FROM generate_series(1, 400) n)
FROM (SELECT DISTINCT build FROM story) builds;
