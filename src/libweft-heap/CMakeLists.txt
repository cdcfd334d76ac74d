# The library that `weft record --heap` preloads.
include(CheckSymbolExists)
set(CMAKE_REQUIRED_DEFINITIONS -D_GNU_SOURCE)
check_symbol_exists(_dl_find_object dlfcn.h HAVE_DL_FIND_OBJECT)
if(NOT HAVE_DL_FIND_OBJECT OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8
   OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  message(WARNING "No heap profiler: it needs glibc 2.35 or later, on x86-64 or AArch64")
  return()
endif()

file(GLOB HEAP_SOURCES CONFIGURE_DEPENDS *.c)
add_library(weft_heap MODULE ${HEAP_SOURCES}
  ../libweft/clock.c ../libweft/crashes.c ../libweft/part_client.c ../libweft/system.c
  ../libweft/trace_file.c ../libweft/thread_mark.c)
set_target_properties(weft_heap PROPERTIES
  OUTPUT_NAME weft-heap LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} C_VISIBILITY_PRESET hidden)
target_include_directories(weft_heap PRIVATE ${PROJECT_SOURCE_DIR}/src)
# In any build, its frames must be those that HEAP_PASSING_SECTION describes.
target_compile_options(weft_heap PRIVATE -O2 -fno-sanitize=all -fasynchronous-unwind-tables)
# The program's own unwinder allocates under a lock once a JIT has registered code with it, so the
# library has a copy to itself.
target_link_options(weft_heap PRIVATE
  -fno-sanitize=all -static-libgcc LINKER:--exclude-libs,ALL LINKER:-z,now LINKER:-z,defs)
target_link_libraries(weft_heap PRIVATE m)
add_dependencies(weft_program weft_heap)
