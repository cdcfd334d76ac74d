// platforms.h: what a tracer needs around it: somewhere to put its packets, a kernel's hooks, and a
// first configuration.
#pragma once

#include "base/error.h"
#include "gen/files.h"

struct gen_platform;

// NULL if there is none of that name.
const struct gen_platform *gen_platform_named(const char *name);
// The metadata must be among the files already. The platforms share one header, which is added
// once.
bool gen_add_platform(gen_files *files, const struct gen_tracer *tracer,
                      const struct gen_platform *platform, struct error *err);

// One that suits the platforms of these names.
const char *gen_starter_config(char *const *platforms, size_t count);
