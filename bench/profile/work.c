// A program to profile: it evaluates random expression trees, so its stacks are deep and varied.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

static uint64_t evaluate(uint64_t seed, int depth);

static inline uint64_t mix(uint64_t x) {
    x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    return x ^ x >> 31;
}

static NOINLINE uint64_t load_operand(uint64_t seed) {
    for (int i = 0; i < 400; i++)
        seed = mix(seed + 1);
    return seed;
}

static NOINLINE uint64_t apply_sum(uint64_t seed, int depth) {
    return evaluate(seed + 1, depth) + evaluate(seed + 2, depth);
}

static NOINLINE uint64_t apply_negation(uint64_t seed, int depth) {
    return ~evaluate(seed + 3, depth);
}

static NOINLINE uint64_t evaluate(uint64_t seed, int depth) {
    seed = mix(seed);
    if (depth == 0 || seed % 8 == 0)
        return mix(load_operand(seed));
    return mix(seed % 2 ? apply_sum(seed, depth - 1) : apply_negation(seed, depth - 1));
}

int main(int argc, char **argv) {
    uint64_t sum = 0, trees = argc > 1 ? strtoull(argv[1], NULL, 10) : 0;
    for (uint64_t tree = 1; tree <= trees; tree++)
        sum += evaluate(tree, 8);
    printf("%llx\n", (unsigned long long)sum);
    return 0;
}
