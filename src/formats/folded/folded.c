#include "formats/folded/folded.h"

// A few lines that end in numbers could start other text too.
static bool has_head(struct text head) {
    (void)head;
    return false;
}

const struct format FOLDED_FORMAT = {
    .name = "folded",
    .endings = (const char *const[]){".folded", NULL},
    .features = HOLDS_PROFILES | HOLDS_NO_TIMES,
    .probe = folded_probe,
    .has_head = has_head,
    .open_reader = folded_reader_open,
    .open_writer = folded_writer_open,
};
