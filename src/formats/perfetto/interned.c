#include "formats/perfetto/interned.h"

#include "base/protobuf_in.h"
#include "formats/perfetto/fields.h"

static struct interned *add_entry(struct interned_tables *tables, enum interned_table table,
                                  uint64_t iid) {
    enum { SLACK = 64, SPREAD = 4 }; // so that the arrays grow only as the entries do
    struct interned *entry = vec_add(&tables->entries);
    if (iid < SLACK + SPREAD * tables->entries.count)
        *vec_slot(&tables->by_small_id[table], iid) = tables->entries.count;
    else
        map_put(&tables->by_large_id, iid, table, tables->entries.count);
    return entry;
}

struct interned *interned_put(struct interned_tables *tables, enum interned_table table,
                              uint64_t iid, struct text bytes) {
    struct interned *entry = interned_find(tables, table, iid);
    if (entry && holds_texts(table) && text_equal(interned_bytes(tables, entry), bytes))
        return entry;
    if (!entry)
        entry = add_entry(tables, table, iid);
    *entry = (struct interned){tables->bytes.count, bytes.size};
    buffer_add_text(&tables->bytes, bytes);
    memset(buffer_room(&tables->bytes, PB_PADDING), 0, PB_PADDING);
    return entry;
}

struct interned *interned_add(struct interned_tables *tables, enum interned_table table,
                              struct text message, bool *is_malformed) {
    struct pb_field fields[INTERNED_TEXT + 1];
    pb_index(message, fields, COUNT_OF(fields), is_malformed);
    return interned_put(tables, table, fields[INTERNED_IID].value,
                        holds_texts(table) ? fields[INTERNED_TEXT].bytes : message);
}

void interned_keep(struct interned_tables *tables, interned_test *is_kept, const void *context) {
    struct name {
        uint64_t iid;
        enum interned_table table;
    } *names = allocate_zeroed((tables->entries.count + 1) * sizeof *names); // by number
    for (enum interned_table table = 0; table < IID_TABLES; table++)
        vec_each (number, &tables->by_small_id[table])
            names[*number] = (struct name){number - tables->by_small_id[table].at, table};
    map_each (number, &tables->by_large_id)
        names[number->value] = (struct name){number->a, number->b};
    struct interned_tables kept = {0};
    vec_each (entry, &tables->entries) {
        struct name name = names[entry - tables->entries.at + 1];
        if (is_kept(context, name.iid, entry))
            interned_put(&kept, name.table, name.iid, interned_bytes(tables, entry))->meta =
                entry->meta;
    }
    free(names);
    interned_deinit(tables);
    *tables = kept;
}

void interned_deinit(struct interned_tables *tables) {
    for (size_t table = 0; table < IID_TABLES; table++)
        vec_deinit(&tables->by_small_id[table]);
    map_deinit(&tables->by_large_id);
    vec_deinit(&tables->entries);
    buffer_deinit(&tables->bytes);
}
