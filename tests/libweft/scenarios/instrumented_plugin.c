// Is built with -finstrument-functions, once for each NAME. The code is the same in all.
__attribute__((noinline)) static void NAME(void) {
    __asm__ volatile("");
}

void *run(void);
void *run(void) {
    NAME();
    return (void *)NAME;
}
