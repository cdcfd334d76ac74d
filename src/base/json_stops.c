#include "base/json_stops.h"

#include "base/cursor.h"

// With this bit flipped, a quote comes right after the control bytes, so one comparison finds both.
enum { QUOTE_FLIP = '"' ^ ' ' };

#ifdef __x86_64__
#include <immintrin.h>

static bool has_avx512(void) {
    return __builtin_cpu_supports("avx512bw");
}

__attribute__((target("avx512bw"))) static void mark_with_avx512(const char *text, size_t blocks,
                                                                 uint64_t *marks) {
    for (size_t i = 0; i < blocks; i++, text += STOP_BLOCK) {
        __m512i bytes = _mm512_loadu_si512(text);
        __m512i flipped = _mm512_xor_si512(bytes, _mm512_set1_epi8(QUOTE_FLIP));
        marks[i] = _mm512_cmple_epu8_mask(flipped, _mm512_set1_epi8(' ')) |
                   _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('\\'));
    }
}

static bool has_avx2(void) {
    return __builtin_cpu_supports("avx2");
}

__attribute__((target("avx2"))) static inline uint32_t stops_of_half(const char *text) {
    __m256i bytes = _mm256_loadu_si256((const __m256i *)text);
    __m256i flipped = _mm256_xor_si256(bytes, _mm256_set1_epi8(QUOTE_FLIP));
    __m256i low = _mm256_cmpeq_epi8(_mm256_min_epu8(flipped, _mm256_set1_epi8(' ')), flipped);
    return _mm256_movemask_epi8(
        _mm256_or_si256(low, _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\'))));
}

__attribute__((target("avx2"))) static void mark_with_avx2(const char *text, size_t blocks,
                                                           uint64_t *marks) {
    enum { HALF = STOP_BLOCK / 2 };
    for (size_t i = 0; i < blocks; i++, text += STOP_BLOCK)
        marks[i] = (uint64_t)stops_of_half(text + HALF) << HALF | stops_of_half(text);
}
#endif

static bool always(void) {
    return true;
}

// The top bit of each byte that is at most `limit`, which is ASCII.
static uint64_t bytes_up_to(uint64_t word, char limit) {
    return ~(((word & EACH_BYTE(0x7f)) + EACH_BYTE(0x7f - limit)) | word) & EACH_BYTE(0x80);
}

static void mark_with_words(const char *text, size_t blocks, uint64_t *marks) {
    const uint64_t gather_top_bits = UINT64_C(0x0002040810204081); // into the top byte
    for (size_t i = 0; i < blocks * sizeof *marks; i++, text += sizeof(uint64_t)) {
        uint64_t word = load_le64(text);
        uint64_t stops =
            bytes_up_to(word ^ EACH_BYTE(QUOTE_FLIP), ' ') | bytes_up_to(word ^ EACH_BYTE('\\'), 0);
        ((uint8_t *)marks)[i] = stops * gather_top_bits >> 56;
    }
}

const struct stop_marker STOP_MARKERS[] = {
#ifdef __x86_64__
    {"AVX-512", has_avx512, mark_with_avx512},
    {"AVX2", has_avx2, mark_with_avx2},
#endif
    {"portable", always, mark_with_words},
    {NULL},
};

const struct stop_marker *fastest_stop_marker(void) {
    const struct stop_marker *marker = STOP_MARKERS;
    while (!marker->is_supported())
        marker++;
    return marker;
}
