#include "formats/ftrace/text_processes.h"

#include "base/lines.h"
#include "formats/ftrace/text_scan.h"

// The tables are `USER PID PPID VSZ RSS WCHAN PC S NAME COMM` and `USER PID TID CMD`.
enum { COLUMNS_BEFORE_NAME = 5 }; // after PPID

static struct text take_column(struct text *rest) {
    *rest = without_spaces(*rest);
    const char *space = memchr(rest->at, ' ', rest->size);
    struct text column = space ? text_between(rest->at, space) : *rest;
    *rest = text_skip(*rest, column.size);
    return column;
}

// 0 if it is none.
static int64_t id_in(struct text column) {
    int64_t id;
    return scan_decimal(column.at, &id) == column.at + column.size && id < INT32_MAX ? id : 0;
}

static void take_thread(struct thread_registry *registry, int64_t pid, int64_t tid,
                        struct text name) {
    struct catalog *catalog = registry->catalog;
    uint32_t thread = registry_latest_thread(registry, tid);
    if (!thread)
        return;
    if (!catalog->threads.at[thread].process)
        thread = registry_thread(registry, registry_present_process(registry, pid), tid);
    if (!catalog->threads.at[thread].name)
        catalog->threads.at[thread].name = catalog_intern(catalog, name);
}

// A thread of the kernel's has its name in brackets.
static void take_process(struct thread_registry *registry, int64_t pid, struct text rest) {
    uint32_t process = map_get(&registry->processes, pid, 0);
    for (int i = 0; i < COLUMNS_BEFORE_NAME; i++)
        take_column(&rest);
    struct text name = take_column(&rest);
    if (text_starts_with(name, "[") && text_ends_with(name, "]"))
        name = (struct text){name.at + 1, name.size - 2};
    if (process && name.size)
        registry->catalog->processes.at[process].name = catalog_intern(registry->catalog, name);
}

static void take_table(struct thread_registry *registry, struct text lines, bool of_threads) {
    bool is_in_table = false;
    for (struct text line; take_line(&lines, &line);) {
        bool is_heading = text_is(take_column(&line), "USER");
        int64_t pid = id_in(take_column(&line));
        struct text third = take_column(&line);
        if (is_heading)
            is_in_table = text_is(third, of_threads ? "TID" : "PPID");
        else if (is_in_table && pid && !of_threads)
            take_process(registry, pid, line);
        else if (is_in_table && pid && id_in(third))
            take_thread(registry, pid, id_in(third), without_spaces(line));
    }
}

// The threads come first, since they add processes.
void take_process_dump(struct thread_registry *registry, struct text lines) {
    take_table(registry, lines, true);
    take_table(registry, lines, false);
}
