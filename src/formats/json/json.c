#include "formats/json/json.h"

#include "formats/ftrace/text.h"
#include "formats/json/probe.h"
#include "formats/json/reader.h"
#include "formats/json/system_trace.h"
#include "formats/json/writer.h"

static bool json_probe(struct text head) {
    return json_form_of(head) != JSON_NO_TRACE;
}

const struct format JSON_FORMAT = {
    .name = "json",
    .endings = (const char *const[]){".json", NULL},
    .features = HOLDS_FLOW_EVENTS | NAMES_WHOLE_FLOWS | HOLDS_CMDLINES | DRAWS_PARENTS | HAS_KEEPER,
    .embeds = &FTRACE_TEXT_FORMAT,
    .embedded_in = JSON_SYSTEM_MEMBER,
    .probe = json_probe,
    .has_head = json_has_head,
    .open_reader = json_reader_open,
    .open_writer = json_writer_open,
};

const struct format CPUPROFILE_FORMAT = {
    .name = "cpuprofile",
    .endings = (const char *const[]){".cpuprofile", NULL},
    .probe = json_is_cpuprofile,
    .open_reader = json_reader_open,
};
