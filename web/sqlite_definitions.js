// What the program has in C, written in SQL over the tables that a single file holds.

/** @typedef {import("./sqlite_schema.js").Definition} Definition */

const IN_CONTEXT = `select s.*, k.name as track_name, t.name as thread_name, t.utid, t.tid,
    t.tid = p.pid as is_main_thread, p.name as process_name, p.upid, p.pid
  from slice s cross join track k on k.id = s.track_id
  left join thread_track of_thread on of_thread.id = k.id
  left join process_track of_process on of_process.id = k.id
  left join thread t on t.utid = of_thread.utid
  left join process p on p.upid = coalesce(t.upid, of_process.upid)`;

/**
 * @param {string} cause A span's, as an expression.
 * @returns {Definition}
 */
function ancestors(cause) {
  const body = `with recursive up(span, steps) as (
      select ${cause}, 1 from slice where id = $id
      union all select ${cause}, steps + 1 from up cross join slice on id = span
    ) select slice.* from up cross join slice on id = span order by steps desc`;
  return { parameters: ["id"], body };
}

/**
 * @param {string[]} conditions Each makes a slice a child of `span`.
 * @returns {Definition}
 */
function descendants(...conditions) {
  const steps = conditions.map((one) => `union all select id from down cross join slice on ${one}`);
  const body = `with recursive down(span) as (select $id ${steps.join(" ")})
    select slice.* from down cross join slice on id = span where id != $id`;
  return { parameters: ["id"], body };
}

/**
 * The listing of the schema gives each its columns.
 * @param {import("./source.js").Integer[]} bounds The trace's.
 * @returns {Record<string, Definition>}
 */
export function ownDefinitions([start, end]) {
  return {
    trace_start: { parameters: [], body: `select ${start}` },
    trace_end: { parameters: [], body: `select ${end}` },
    extract_arg: {
      parameters: ["set", "key"],
      body: `select coalesce(int_value, real_value, string_value) from args
        where arg_set_id = $set and key = $key`,
    },
    ancestor_slice: ancestors("parent_id"),
    ancestor_span: ancestors("iif(root_trace_id is null, parent_id, parent_span)"),
    descendant_slice: descendants("parent_id = span"),
    descendant_span: descendants(
      "parent_span = span and root_trace_id is not null",
      "parent_id = span and root_trace_id is null",
    ),
    stack_frames: {
      parameters: ["id"],
      body: `with recursive up(site, steps) as (
          select $id, 0 union all
          select parent_id, steps + 1 from up cross join stack_profile_callsite on id = site
        ) select row_number() over (order by steps, inlined) - 1 as depth, f.*
        from up cross join stack_profile_callsite c on c.id = site
        cross join weft_functions f using (frame_id)`,
    },
    thread_slice: { body: `${IN_CONTEXT} where t.utid is not null` },
    process_slice: { body: `${IN_CONTEXT} where of_process.id is not null` },
    thread_or_process_slice: { body: `${IN_CONTEXT} where coalesce(t.utid, p.upid) is not null` },
    slices: { body: "select *, category as cat, id as slice_id from slice" },
    instant: { body: "select * from slice where dur = 0" },
    state: {
      body: "select *, name as value from slice where track_id in (select id from state_track)",
    },
    sched_slice: { body: "select *, cpu as ucpu from sched" },
    sched_with_thread_process: {
      body: `select s.*, t.name as thread_name, upid, p.name as process_name
        from sched s join thread t using (utid) left join process p using (upid)`,
    },
    counters: {
      body: "select c.*, name, unit from counter c join counter_track t on t.id = track_id",
    },
  };
}
