// compiler.h: what the parts of the compiler share.
#pragma once

#include "formats/ctf/program.h"

// What only the compiler needs to know of an operation.
struct op_place {
    uint32_t parent; // 0 for a scope's struct
    uint32_t name, shown_name;
    enum ctf_scope scope;
};

struct compiler {
    struct ctf_program *program;
    struct ctf_metadata *metadata;
    struct catalog *catalog;
    struct error *err;
    const struct ctf_program *earlier; // or NULL
    VEC(struct op_place) places;
    struct map members;          // by struct or variant, and name
    uint32_t scopes[CTF_SCOPES]; // that a location can lead to now
    uint32_t mapped_clock;       // of the stream in hand
    struct map label_runs;       // by type, where its labels are in the catalog
};

#define fail_on_type(c, type, ...)                                                                 \
    fail_at((c)->err, &(c)->metadata->source, (type)->place, __VA_ARGS__)

// locations.c. Ties the last operation to the fields that its location leads to, and gives one of
// them, or 0 if its length is in the environment or on failure.
uint32_t resolve_location(struct compiler *c);
// fields.c. Gives the operations of a scope their fields in the catalog; false if none is shown.
bool define_fields(struct compiler *c, uint32_t scope);
