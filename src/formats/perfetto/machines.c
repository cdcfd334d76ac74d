// The machines of a trace: the host, and those whose packets were relayed to it.
#include "formats/perfetto/decoder.h"

enum { CPUS_PER_MACHINE = 1024 };

struct machine *perfetto_machine(struct perfetto_decoder *d, uint32_t id) {
    size_t number = map_get(&d->machine_numbers, id, 0);
    if (number)
        return d->machines.at[number - 1];
    struct machine *machine = NEW(struct machine);
    *machine = (struct machine){
        .id = id,
        .first_cpu = d->machines.count * CPUS_PER_MACHINE,
        .registry = id ? &machine->own_registry : d->request.registry, // the host comes first
        .own_registry = {d->catalog, .source = d->request.source, .machine = d->machines.count},
        .clock_id = id ? PB_CLOCK_BOOTTIME : 0,
    };
    *vec_add(&d->machines) = machine;
    map_put(&d->machine_numbers, id, 0, d->machines.count);
    return machine;
}

void perfetto_enter_machine(struct perfetto_decoder *d, struct machine *machine) {
    d->machine = machine;
    d->request.registry = machine->registry;
    d->last_place.track = 0;
}

static void machine_free(struct machine *machine) {
    registry_deinit(&machine->own_registry);
    map_deinit(&machine->shared_tracks);
    map_deinit(&machine->descriptor_numbers);
    interned_deinit(&machine->foreseen);
    map_deinit(&machine->listed_pids);
    vec_deinit(&machine->strays);
    map_deinit(&machine->outer_tids);
    map_deinit(&machine->disk_totals);
    interned_deinit(&machine->power_rails);
    free(machine);
}

void perfetto_free_machines(struct perfetto_decoder *d) {
    vec_each (machine, &d->machines)
        machine_free(*machine);
    vec_deinit(&d->machines);
    map_deinit(&d->machine_numbers);
}
