add_library(weft STATIC
  async.c backend.c categories.c chunk.c clock.c control.c encode.c eventheader.c events.c
  file_session.c functions.c names.c recording.c ring.c segment.c site.c span.c system.c
  trace_file.c traceparent.c tracepoints.c user_events.c writer.c)
add_library(weft::weft ALIAS weft)
set_target_properties(weft PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(weft
  PUBLIC ${PROJECT_SOURCE_DIR}/include
  PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(weft PRIVATE WEFT_INTERNAL_LIBRARY)
target_link_libraries(weft PUBLIC Threads::Threads)

# GCC on x86 otherwise copies short texts with `rep movs`, which is slow to start.
target_compile_options(weft PRIVATE -fno-builtin-memcpy)

# A program that traces its functions may pass that option down to the libraries that it builds.
string(REGEX REPLACE "-finstrument-functions[^ ]*" "" CMAKE_C_FLAGS "${CMAKE_C_FLAGS}")
get_target_property(options weft COMPILE_OPTIONS)
list(FILTER options EXCLUDE REGEX ^-finstrument-functions)
set_target_properties(weft PROPERTIES COMPILE_OPTIONS "${options}")

configure_file(weft.pc.in ${PROJECT_BINARY_DIR}/weft.pc @ONLY)
