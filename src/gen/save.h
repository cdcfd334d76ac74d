// save.h: writes generated files, all of them or none.
#pragma once

#include "base/error.h"
#include "gen/files.h"

// A folder that is NULL is the working one. `depfile`, unless NULL, gets a Make rule that has the
// files depend on the tracer's sources.
bool gen_save(const gen_files *files, const struct gen_tracer *tracer,
              char *const folders[GEN_FOLDER_COUNT], const char *depfile, struct error *err);
