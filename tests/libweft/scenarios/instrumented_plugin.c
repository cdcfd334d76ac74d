// Is built with -finstrument-functions, once for each NAME. The code is the same in all.
#define QUOTE(name) #name
#define TEXT_OF(name) QUOTE(name)

// GNU ld leaves the names of symbols out of a build id, so without this they could all have one.
const char plugin_name[] = TEXT_OF(NAME);

__attribute__((noinline)) static void NAME(void) {
    __asm__ volatile("");
}

void *run(void);
void *run(void) {
    NAME();
    return (void *)NAME;
}
