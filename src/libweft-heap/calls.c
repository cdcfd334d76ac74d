#include "libweft-heap/calls.h"

#include <unwind.h>

enum phase phase;
THREAD_LOCAL volatile bool is_inside;

// A personality routine (Itanium C++ ABI, 1.6.1), for std::bad_alloc. A cleanup attribute would
// hand the program's exception to the library's own copy of the unwinder.
_Unwind_Reason_Code leave_by_exception(int version, _Unwind_Action actions);
__attribute__((used)) _Unwind_Reason_Code leave_by_exception(int version, _Unwind_Action actions) {
    (void)version;
    if (actions & _UA_CLEANUP_PHASE)
        is_inside = false;
    return _URC_CONTINUE_UNWIND;
}

#define PC_RELATIVE_32_BITS "0x1b" // DW_EH_PE_pcrel | DW_EH_PE_sdata4

NOINLINE __attribute__((section(HEAP_PASSING_SECTION))) void *pass_on(uintptr_t a, uintptr_t b,
                                                                      uintptr_t c, void *function) {
    void *result = ((next_function *)function)(a, b, c);
    // Here, it also keeps the call from becoming a jump, which would leave no frame.
    __asm__ volatile(".cfi_personality " PC_RELATIVE_32_BITS ", leave_by_exception" ::: "memory");
    return result;
}
