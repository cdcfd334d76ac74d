#include "formats/json/json.h"

#include "formats/json/writer.h"

const struct format JSON_FORMAT = {
    .name = "json",
    .endings = (const char *const[]){".json", NULL},
    .open_writer = json_writer_open,
};
