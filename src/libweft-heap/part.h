// part.h: the file of one process image (wire/heap.h). One thread at a time may add to it.
#pragma once

#include "libweft/trace_file.h"
#include "wire/heap.h"

struct part {
    struct heap_header *header;
    char *at, *end; // what is left of the piece that was mapped last
    bool is_full;
    struct trace_file file;
    char scratch[PATH_MAX]; // since the program's threads may have small stacks
};

// Gives 0 or an errno value.
int part_create(struct part *part, const char *folder);
// A record that is zeroed but for its head and stays mapped; or NULL, if there is no room for it.
void *part_start_record(struct part *part, enum heap_record_type type, size_t size);
void part_finish_record(struct part *part);

// Fields of /proc/self/stat, as proc(5) numbers them.
enum status_field { STATUS_THREADS = 20, STATUS_START_TIME = 22 };
// 0 if it is not known.
uint64_t process_status(enum status_field field);
