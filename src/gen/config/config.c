#include "gen/config/config.h"
bool gen_read_config(const struct gen_config_request *request, struct gen_tracer *tracer, struct error *err) { (void)request, (void)tracer; return fail(err, "placeholder"); }
