#include "base/vec.h"

enum { FIRST_CAPACITY = 4 };

void *vec_grow(void *at, size_t *capacity, size_t wanted, size_t element_size) {
    size_t doubled = MAX(*capacity * 2, FIRST_CAPACITY);
    *capacity = MAX(doubled, wanted);
    return reallocate(at, *capacity, element_size);
}
