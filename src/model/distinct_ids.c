#include "model/distinct_ids.h"

static const struct diagnostic RENUMBERED = {
    "ids_renumbered", SEVERITY_DATA_LOSS,
    "pids and tids that the format would take for another's, which get new numbers"};
static const struct diagnostic CPUS_RENUMBERED = {
    "cpus_renumbered", SEVERITY_DATA_LOSS,
    "numbers of CPUs that another input has too, which get new ones"};

enum { PID_MAX_LIMIT = 1 << 22 }; // Linux gives out none so high

uint32_t counter_rank(struct distinct_ids *n, const struct catalog *catalog, uint32_t track) {
    return duplicate_rank(n, track, catalog_track_process(catalog, track),
                          catalog->tracks.at[track].name);
}

static int64_t on_machine(int64_t number, uint32_t machine) {
    enum { RANKS_PER_MACHINE = 16 };
    return add_clamped(number, (int64_t)machine * RANKS_PER_MACHINE * PID_MAX_LIMIT);
}

int64_t written_pid(const struct catalog *catalog, uint32_t process) {
    return on_machine(catalog->processes.at[process].pid, catalog->processes.at[process].machine);
}

int64_t written_tid(const struct catalog *catalog, uint32_t thread) {
    return on_machine(catalog->threads.at[thread].tid, catalog->threads.at[thread].machine);
}

void count_machines_renumbered(struct catalog *catalog) {
    uint64_t count = 0;
    vec_each (process, &catalog->processes)
        count += process->machine != 0;
    vec_each (thread, &catalog->threads)
        count += thread->machine != 0;
    diagnostics_count(&catalog->diagnostics, &RENUMBERED, count);
}

static int64_t distinct(struct distinct_ids *n, struct catalog *catalog, uint32_t id,
                        int64_t number, uint32_t scope) {
    if (!id)
        return 0;
    bool is_new = !*vec_slot(&n->ranks, id);
    int64_t rank = duplicate_rank(n, id, number, scope);
    if (likely(rank == 0))
        return number;
    diagnostics_count(&catalog->diagnostics, &RENUMBERED, is_new);
    return add_clamped(number, rank * PID_MAX_LIMIT);
}

int64_t distinct_pid(struct distinct_ids *n, struct catalog *catalog, uint32_t process) {
    return distinct(n, catalog, process, written_pid(catalog, process), 0);
}

int64_t distinct_tid(struct distinct_ids *n, struct catalog *catalog, uint32_t thread) {
    const struct thread *entry = &catalog->threads.at[thread];
    return distinct(n, catalog, thread, written_tid(catalog, thread), entry->process);
}

int32_t distinct_cpu(struct distinct_ids *n, struct catalog *catalog, const struct event *event) {
    enum { CPUS_PER_RANK = 256 };
    if (catalog->tracks.at[event->track].kind != TRACK_CPU || event->cpu < 0)
        return MAX(event->cpu, 0);
    uint32_t *number = vec_slot(&n->ranks, event->track); // one more than it
    if (unlikely(!*number)) {
        uint32_t cpu = event->cpu;
        while (map_get(&n->counts, cpu, 0))
            cpu += CPUS_PER_RANK;
        map_put(&n->counts, cpu, 0, true);
        diagnostics_count(&catalog->diagnostics, &CPUS_RENUMBERED, cpu != (uint32_t)event->cpu);
        *number = cpu + 1;
    }
    return (int32_t)(*number - 1);
}

void reserve_tid_zero(struct distinct_ids *n, uint32_t process) {
    if (!map_get(&n->counts, 0, process))
        map_put(&n->counts, 0, process, 1);
}

void distinct_ids_deinit(struct distinct_ids *n) {
    vec_deinit(&n->ranks);
    map_deinit(&n->counts);
}
