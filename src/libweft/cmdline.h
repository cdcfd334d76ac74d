// cmdline.h: leaves the process's command line for `weft record --cmdline` (wire/cmdline.h).
#pragma once

// Does nothing unless the environment asks for it. Forked children then leave theirs too. Call it
// once, after weft_part_client_init and before a recording is started.
void weft_cmdline_init(void);
