-- The part of Perfetto's prelude and standard library that is written in SQL. derived_tables.c has the
-- rest. A user's own table may hide one of these, so they use each other as little as they can.

-- The prelude.

CREATE PERFETTO VIEW trace_bounds(start_ts LONG, end_ts LONG) AS
SELECT trace_start() AS start_ts, trace_end() AS end_ts;

CREATE PERFETTO FUNCTION trace_dur() RETURNS LONG AS SELECT trace_end() - trace_start();

CREATE PERFETTO FUNCTION slice_is_ancestor(ancestor_id LONG, descendant_id LONG) RETURNS BOOL AS
SELECT EXISTS (SELECT 1 FROM ancestor_slice($descendant_id) WHERE id = $ancestor_id);

CREATE PERFETTO FUNCTION following_flow(start_id LONG) RETURNS TABLE(id LONG, slice_out LONG, slice_in LONG) AS
WITH RECURSIVE reached(span) AS (
  SELECT $start_id
  UNION SELECT slice_in FROM reached CROSS JOIN flow ON slice_out = span
  UNION SELECT id FROM reached CROSS JOIN slice ON parent_id = span
) SELECT id, slice_out, slice_in FROM reached CROSS JOIN flow ON slice_out = span;

CREATE PERFETTO FUNCTION preceding_flow(start_id LONG) RETURNS TABLE(id LONG, slice_out LONG, slice_in LONG) AS
WITH RECURSIVE reached(span) AS (
  SELECT $start_id
  UNION SELECT slice_out FROM reached CROSS JOIN flow ON slice_in = span
  UNION SELECT parent_id FROM reached CROSS JOIN slice ON id = span
) SELECT id, slice_out, slice_in FROM reached CROSS JOIN flow ON slice_in = span;

CREATE PERFETTO FUNCTION directly_connected_flow(start_id LONG)
RETURNS TABLE(id LONG, slice_out LONG, slice_in LONG) AS
WITH RECURSIVE
  later(span) AS (SELECT $start_id UNION SELECT slice_in FROM later CROSS JOIN flow ON slice_out = span),
  earlier(span) AS (SELECT $start_id UNION SELECT slice_out FROM earlier CROSS JOIN flow ON slice_in = span)
SELECT id, slice_out, slice_in FROM later CROSS JOIN flow ON slice_out = span
UNION SELECT id, slice_out, slice_in FROM earlier CROSS JOIN flow ON slice_in = span;

CREATE PERFETTO MACRO cast_int(value Expr) RETURNS Expr AS CAST($value AS INTEGER);
CREATE PERFETTO MACRO cast_double(value Expr) RETURNS Expr AS CAST($value AS REAL);
CREATE PERFETTO MACRO cast_string(value Expr) RETURNS Expr AS CAST($value AS TEXT);

CREATE PERFETTO VIEW metadata(id LONG, name STRING, int_value LONG, str_value STRING, source_id STRING) AS
WITH facts AS (
  SELECT key AS name, value, source_id FROM source_info
  UNION ALL SELECT 'system_release', kernel, source_id FROM source s WHERE kernel IS NOT NULL
    AND NOT EXISTS (SELECT 1 FROM source_info WHERE key = 'system_release' AND source_id IS s.source_id)
), typed AS (SELECT *, value = CAST(CAST(value AS INTEGER) AS TEXT) AS is_integer FROM facts)
SELECT row_number() OVER () AS id, name, iif(is_integer, CAST(value AS INTEGER), NULL) AS int_value,
       iif(is_integer, NULL, value) AS str_value, source_id
FROM typed;

-- Numbers tell which thread a kernel event is about only if one thread had that number, and once.
CREATE PERFETTO VIEW perfetto_thread(utid LONG, id LONG, tid LONG, name STRING, upid LONG, is_main_thread BOOL,
  machine_id LONG, source_id STRING, is_idle BOOL, start_ts LONG, end_ts LONG) AS
WITH events AS (
  SELECT name, source_id, min(ts) AS ts,
         coalesce(extract_arg(arg_set_id, 'child_pid'), extract_arg(arg_set_id, 'pid')) AS tid
  FROM ftrace_event WHERE name IN ('task_newtask', 'sched_process_fork', 'sched_process_free')
  GROUP BY name, source_id, tid HAVING count(*) = 1
), lives AS (
  SELECT source_id, tid, min(ts) FILTER (WHERE name != 'sched_process_free') AS start_ts,
         min(ts) FILTER (WHERE name = 'sched_process_free') AS end_ts
  FROM events GROUP BY source_id, tid HAVING ifnull(start_ts <= end_ts, 1)
)
SELECT t.*, start_ts, end_ts,
       t.tid IS 0 AND NOT EXISTS (SELECT 1 FROM process p WHERE p.upid = t.upid AND pid != 0) AS is_idle
FROM (SELECT *, count(*) OVER (PARTITION BY source_id, tid) AS namesakes FROM thread) t
LEFT JOIN lives ON lives.tid = t.tid AND lives.source_id IS t.source_id AND namesakes = 1;

CREATE PERFETTO VIEW perfetto_process(upid LONG, id LONG, pid LONG, name STRING, parent_upid LONG, cmdline STRING,
  labels STRING, machine_id LONG, attributes STRING, source_id STRING, start_ts LONG, end_ts LONG) AS
SELECT p.*, start_ts, end_ts FROM process p
LEFT JOIN (SELECT upid, min(start_ts) AS start_ts, max(end_ts) AS end_ts FROM perfetto_thread
           WHERE is_main_thread GROUP BY upid) USING (upid);

-- The CPUs of each further machine start at a multiple of 1024.
CREATE PERFETTO VIEW cpu(id LONG, ucpu LONG, cpu LONG, machine_id LONG) AS
SELECT cpu AS id, cpu AS ucpu, cpu, min(cpu / 1024, (SELECT ifnull(max(machine_id), 0) FROM thread)) AS machine_id
FROM (SELECT cpu FROM sched UNION SELECT cpu FROM ftrace_event UNION SELECT cpu FROM perf_sample
      UNION SELECT cpu FROM cpu_counter_track)
WHERE cpu IS NOT NULL;

CREATE PERFETTO VIEW machine(id LONG, name STRING, release STRING) AS
SELECT id,
       (SELECT max(host) FROM source HAVING count(DISTINCT host) = 1 AND m.id = 0) AS name,
       (SELECT max(kernel) FROM source HAVING count(DISTINCT kernel) = 1 AND m.id = 0) AS release
FROM (SELECT 0 AS id UNION SELECT machine_id FROM thread UNION SELECT machine_id FROM process) m;

CREATE PERFETTO VIEW stack_sample(id LONG, ts LONG, source STRING, task_context_id LONG,
                                  execution_context_id LONG, callsite_id LONG) AS
WITH samples AS (
  SELECT 2 * id AS id, ts, source_id, utid, callsite_id,
         iif(cpu IS NULL AND cpu_mode = 'unknown', NULL, min(id) OVER (PARTITION BY cpu, cpu_mode)) AS context
  -- perf_sample has a row for each thing that one sample counted.
  FROM (SELECT id, ts, source_id, utid, callsite_id, cpu, cpu_mode,
               (ts, utid, callsite_id) IS (lag(ts) OVER w, lag(utid) OVER w, lag(callsite_id) OVER w)
                 AND ts IS NOT NULL AND event IS NOT lag(event) OVER w AS follows
        FROM perf_sample WINDOW w AS (ORDER BY id))
  WHERE NOT follows
  UNION ALL SELECT 2 * id + 1, ts, source_id, utid, callsite_id, NULL FROM cpu_profile_stack_sample
)
SELECT id, ts, (SELECT format FROM source WHERE source_id IS samples.source_id) AS source,
       utid AS task_context_id, context AS execution_context_id, callsite_id
FROM samples WHERE callsite_id IS NOT NULL;

CREATE PERFETTO VIEW stack_sample_task_context(id LONG, upid LONG, utid LONG) AS
SELECT id, upid, utid FROM thread
WHERE utid IN (SELECT utid FROM perf_sample UNION SELECT utid FROM cpu_profile_stack_sample);

CREATE PERFETTO VIEW stack_sample_execution_context(id LONG, ucpu LONG, cpu_mode STRING) AS
SELECT min(id) AS id, cpu AS ucpu, nullif(cpu_mode, 'unknown') AS cpu_mode FROM perf_sample
WHERE cpu IS NOT NULL OR cpu_mode != 'unknown' GROUP BY cpu, cpu_mode;

-- slices.self_dur

CREATE PERFETTO VIEW slice_self_dur(id LONG, self_dur LONG) AS
SELECT id, iif(dur < 0, NULL,
               dur - (SELECT ifnull(sum(max(child.dur, 0)), 0) FROM slice child WHERE child.parent_id = s.id)) AS self_dur
FROM slice s;

-- slices.cpu_time and slices.time_in_state

CREATE PERFETTO VIEW thread_slice_cpu_time(id LONG, name STRING, utid LONG, thread_name STRING, upid LONG,
                                           process_name STRING, cpu_time LONG) AS
SELECT s.id, s.name, t.utid, t.name AS thread_name, t.upid, p.name AS process_name,
       sum(min(s.ts + s.dur, r.ts + r.dur) - max(s.ts, r.ts)) AS cpu_time
FROM slice s CROSS JOIN thread_track k ON k.id = s.track_id CROSS JOIN thread t ON t.utid = k.utid
CROSS JOIN thread_state r ON r.utid = k.utid AND r.ts < s.ts + s.dur AND r.ts + r.dur > s.ts
LEFT JOIN process p ON p.upid = t.upid
WHERE s.dur > 0 AND r.dur > 0 AND r.state = 'Running' GROUP BY s.id;

CREATE PERFETTO VIEW thread_slice_time_in_state(id LONG, name STRING, utid LONG, thread_name STRING, upid LONG,
  process_name STRING, state STRING, io_wait BOOL, blocked_function STRING, dur LONG) AS
SELECT s.id, s.name, t.utid, t.name AS thread_name, t.upid, p.name AS process_name, r.state, r.io_wait,
       r.blocked_function, sum(min(s.ts + s.dur, r.ts + r.dur) - max(s.ts, r.ts)) AS dur
FROM slice s CROSS JOIN thread_track k ON k.id = s.track_id CROSS JOIN thread t ON t.utid = k.utid
CROSS JOIN thread_state r ON r.utid = k.utid AND r.ts < s.ts + s.dur AND r.ts + r.dur > s.ts
LEFT JOIN process p ON p.upid = t.upid
WHERE s.dur > 0 AND r.dur > 0 GROUP BY s.id, r.state, r.io_wait, r.blocked_function;

-- slices.stack

CREATE PERFETTO FUNCTION ancestor_slice_by_stack(stack_hash LONG)
RETURNS TABLE(id LONG, ts LONG, dur LONG, track_id LONG, category STRING, name STRING, depth LONG,
              parent_id LONG, arg_set_id LONG, thread_ts LONG, thread_dur LONG) AS
WITH found AS (SELECT id FROM slice_with_stack_id WHERE stack_id = $stack_hash)
SELECT * FROM slice
WHERE id IN (SELECT id FROM found UNION SELECT r.id FROM found, ancestor_slice(found.id) r);

CREATE PERFETTO FUNCTION descendant_slice_by_stack(stack_hash LONG)
RETURNS TABLE(id LONG, ts LONG, dur LONG, track_id LONG, category STRING, name STRING, depth LONG,
              parent_id LONG, arg_set_id LONG, thread_ts LONG, thread_dur LONG) AS
WITH found AS (SELECT id FROM slice_with_stack_id WHERE stack_id = $stack_hash)
SELECT * FROM slice
WHERE id IN (SELECT id FROM found UNION SELECT r.id FROM found, descendant_slice(found.id) r);

-- sched.time_in_state

CREATE PERFETTO VIEW sched_time_in_state_for_thread(utid LONG, total_runtime LONG, state STRING,
                                                    time_in_state LONG, percentage_in_state LONG) AS
SELECT *, 100 * time_in_state / total_runtime AS percentage_in_state
FROM (SELECT utid, state, sum(dur) AS time_in_state, sum(sum(dur)) OVER (PARTITION BY utid) AS total_runtime
      FROM thread_state WHERE dur > 0 GROUP BY utid, state);

CREATE PERFETTO VIEW sched_percentage_of_time_in_state(utid LONG, running LONG, runnable LONG,
  runnable_preempted LONG, sleeping LONG, uninterruptible_sleep LONG, other LONG) AS
SELECT utid,
       100 * sum(dur) FILTER (WHERE state = 'Running') / sum(dur) AS running,
       100 * sum(dur) FILTER (WHERE state = 'R') / sum(dur) AS runnable,
       100 * sum(dur) FILTER (WHERE state = 'R+') / sum(dur) AS runnable_preempted,
       100 * sum(dur) FILTER (WHERE state = 'S') / sum(dur) AS sleeping,
       100 * sum(dur) FILTER (WHERE state = 'D') / sum(dur) AS uninterruptible_sleep,
       100 * sum(dur) FILTER (WHERE state NOT IN ('Running', 'R', 'R+', 'S', 'D')) / sum(dur) AS other
FROM thread_state WHERE dur > 0 GROUP BY utid;

CREATE PERFETTO FUNCTION sched_time_in_state_for_thread_in_interval(ts LONG, dur LONG, utid LONG)
RETURNS TABLE(state STRING, io_wait BOOL, blocked_function STRING, dur LONG) AS
SELECT state, io_wait, blocked_function, sum(min(r.ts + r.dur, $ts + $dur) - max(r.ts, $ts)) AS dur
FROM thread_state r WHERE utid = $utid AND $dur > 0 AND r.dur > 0 AND r.ts < $ts + $dur AND r.ts + r.dur > $ts
GROUP BY 1, 2, 3 ORDER BY 4 DESC;

CREATE PERFETTO FUNCTION sched_time_in_state_and_cpu_for_thread_in_interval(ts LONG, dur LONG, utid LONG)
RETURNS TABLE(state STRING, io_wait BOOL, cpu LONG, blocked_function STRING, dur LONG) AS
SELECT state, io_wait, cpu, blocked_function, sum(min(r.ts + r.dur, $ts + $dur) - max(r.ts, $ts)) AS dur
FROM thread_state r WHERE utid = $utid AND $dur > 0 AND r.dur > 0 AND r.ts < $ts + $dur AND r.ts + r.dur > $ts
GROUP BY 1, 2, 3, 4 ORDER BY 5 DESC;

CREATE PERFETTO FUNCTION sched_time_in_state_for_cpu_in_interval(cpu LONG, ts LONG, dur LONG)
RETURNS TABLE(end_state STRING, dur LONG) AS
SELECT end_state, sum(min(r.ts + r.dur, $ts + $dur) - max(r.ts, $ts)) AS dur
FROM sched r WHERE cpu = $cpu AND $dur > 0 AND r.dur > 0 AND r.ts < $ts + $dur AND r.ts + r.dur > $ts
GROUP BY 1;

-- counters.intervals

-- Of a run of equal values it keeps the first, the second and the last.
CREATE PERFETTO MACRO counter_leading_intervals(counter_table TableOrSubquery) RETURNS TableOrSubquery AS (
  SELECT id, ts, lead(ts, 1, trace_end()) OVER w - ts AS dur, track_id, value,
         lead(value) OVER w AS next_value, value - lag(value) OVER w AS delta_value
  FROM (SELECT id, ts, track_id, CAST(value AS REAL) AS value,
               value IS lag(value) OVER w AND value IS lag(value, 2) OVER w AND value IS lead(value) OVER w AS repeats
        FROM $counter_table WINDOW w AS (PARTITION BY track_id ORDER BY ts, id))
  WHERE NOT repeats WINDOW w AS (PARTITION BY track_id ORDER BY ts, id)
);

-- linux.cpu.frequency

CREATE PERFETTO VIEW cpu_frequency_counters(id LONG, track_id LONG, ts LONG, dur LONG, freq LONG, ucpu LONG,
                                            cpu LONG) AS
SELECT c.id, track_id, ts, dur, CAST(value AS INTEGER) AS freq, cpu AS ucpu, cpu
FROM counter_leading_intervals!(
  (SELECT * FROM counter WHERE track_id IN (SELECT id FROM cpu_counter_track WHERE name = 'cpufreq'))) c
JOIN cpu_counter_track t ON t.id = track_id;

-- intervals.overlap. A duration of -1 has no end.

CREATE PERFETTO MACRO intervals_overlap_count_by_group(segments TableOrSubquery, ts_column ColumnName,
  dur_column ColumnName, group_column ColumnName) RETURNS TableOrSubquery AS (
  SELECT ts, sum(sum(step)) OVER (PARTITION BY group_name ORDER BY ts) AS value, group_name
  FROM (SELECT $ts_column AS ts, 1 AS step, $group_column AS group_name FROM $segments
        UNION ALL SELECT $ts_column + $dur_column, -1, $group_column FROM $segments WHERE $dur_column != -1)
  GROUP BY group_name, ts ORDER BY ts, group_name
);

CREATE PERFETTO MACRO intervals_overlap_count(segments TableOrSubquery, ts_column ColumnName,
                                              dur_column ColumnName) RETURNS TableOrSubquery AS (
  SELECT ts, value FROM intervals_overlap_count_by_group!($segments, $ts_column, $dur_column, NULL)
);

-- An interval starts a run if all before it have ended. Runs are numbered by counting such starts.
CREATE PERFETTO MACRO interval_merge_overlapping(intervals TableOrSubquery, epsilon Expr)
RETURNS TableOrSubquery AS (
  SELECT min(ts) AS ts, max(ts + dur) - min(ts) AS dur
  FROM (SELECT ts, dur, sum(starts_run) OVER (ORDER BY ts) AS run
        FROM (SELECT ts, dur, ifnull(ts > ($epsilon) + max(ts + dur) OVER earlier, 1) AS starts_run
              FROM (SELECT ts, iif(dur = -1, trace_end() - ts, dur) AS dur FROM $intervals)
              WINDOW earlier AS (ORDER BY ts ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)))
  GROUP BY run
);

CREATE PERFETTO MACRO interval_merge_overlapping_partitioned(intervals TableOrSubquery, partition_columns Names)
RETURNS TableOrSubquery AS (
  SELECT min(ts) AS ts, max(ts + dur) - min(ts) AS dur, $partition_columns
  FROM (SELECT *, sum(starts_run) OVER (PARTITION BY $partition_columns ORDER BY ts) AS weft_run
        FROM (SELECT *, ifnull(ts > max(ts + dur) OVER earlier, 1) AS starts_run
              FROM (SELECT ts, iif(dur = -1, trace_end() - ts, dur) AS dur, $partition_columns FROM $intervals)
              WINDOW earlier AS (PARTITION BY $partition_columns ORDER BY ts
                                 ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)))
  GROUP BY $partition_columns, weft_run
);

-- intervals.intersect

-- A group lasts from one begin or end to the next. Each interval goes through the groups up to its end.
CREATE PERFETTO MACRO interval_self_intersect(intervals TableOrSubquery) RETURNS TableOrSubquery AS (
  WITH RECURSIVE weft_spans AS (SELECT id, ts, iif(dur = -1, trace_end(), ts + dur) AS ts_end FROM $intervals),
  weft_groups AS MATERIALIZED (
    SELECT ts, lead(ts, 1, ts) OVER (ORDER BY ts) - ts AS dur, row_number() OVER (ORDER BY ts) AS group_id
    FROM (SELECT ts FROM weft_spans UNION SELECT ts_end FROM weft_spans)
  ), weft_members(id, group_id, last) AS (
    SELECT s.id, a.group_id, b.group_id
    FROM weft_spans s JOIN weft_groups a ON a.ts = s.ts JOIN weft_groups b ON b.ts = s.ts_end
    UNION ALL SELECT id, group_id + 1, last FROM weft_members WHERE group_id < last
  )
  SELECT ts, dur, group_id, id, group_id = last AS interval_ends_at_ts
  FROM weft_members JOIN weft_groups USING (group_id)
);

-- time.conversion

CREATE PERFETTO FUNCTION time_from_ns(nanos LONG) RETURNS LONG AS SELECT $nanos * 1;
CREATE PERFETTO FUNCTION time_to_ns(nanos LONG) RETURNS LONG AS SELECT $nanos / 1;
CREATE PERFETTO FUNCTION time_from_us(micros LONG) RETURNS LONG AS SELECT $micros * 1000;
CREATE PERFETTO FUNCTION time_to_us(nanos LONG) RETURNS LONG AS SELECT $nanos / 1000;
CREATE PERFETTO FUNCTION time_from_ms(millis LONG) RETURNS LONG AS SELECT $millis * 1000000;
CREATE PERFETTO FUNCTION time_to_ms(nanos LONG) RETURNS LONG AS SELECT $nanos / 1000000;
CREATE PERFETTO FUNCTION time_from_s(seconds LONG) RETURNS LONG AS SELECT $seconds * 1000000000;
CREATE PERFETTO FUNCTION time_to_s(nanos LONG) RETURNS LONG AS SELECT $nanos / 1000000000;
CREATE PERFETTO FUNCTION time_from_min(minutes LONG) RETURNS LONG AS SELECT $minutes * 60000000000;
CREATE PERFETTO FUNCTION time_to_min(nanos LONG) RETURNS LONG AS SELECT $nanos / 60000000000;
CREATE PERFETTO FUNCTION time_from_hours(hours LONG) RETURNS LONG AS SELECT $hours * 3600000000000;
CREATE PERFETTO FUNCTION time_to_hours(nanos LONG) RETURNS LONG AS SELECT $nanos / 3600000000000;
CREATE PERFETTO FUNCTION time_from_days(days LONG) RETURNS LONG AS SELECT $days * 86400000000000;
CREATE PERFETTO FUNCTION time_to_days(nanos LONG) RETURNS LONG AS SELECT $nanos / 86400000000000;
