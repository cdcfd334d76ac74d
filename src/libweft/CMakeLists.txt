set(SOURCES
  async.c backend.c call_stack.c categories.c chunk.c claims.c clock.c cmdline.c control.c
  crashes.c encode.c eventheader.c events.c faults.c file_session.c functions.c hot.c lineage.c
  mapping.c names.c part_client.c recording.c ring.c rounds.c scopes.c segment.c series.c site.c
  skipped_calls.c slots.c span.c strand.c system.c thread_mark.c trace_file.c tracepoints.c
  user_events.c volume.c writer.c)

# A program that traces its functions may pass that option down to the libraries that it builds.
string(REGEX REPLACE "-finstrument-functions[^ ]*" "" CMAKE_C_FLAGS "${CMAKE_C_FLAGS}")
get_directory_property(options COMPILE_OPTIONS)
list(FILTER options EXCLUDE REGEX ^-finstrument-functions)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options}")

add_library(weft_objects OBJECT ${SOURCES})
set_target_properties(weft_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(weft_objects PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(weft_objects PRIVATE WEFT_INTERNAL_LIBRARY)
# GCC on x86 otherwise copies short texts with `rep movs`, which is slow to start.
target_compile_options(weft_objects PRIVATE -fno-builtin-memcpy)

add_library(weft STATIC $<TARGET_OBJECTS:weft_objects>)
add_library(weft::weft ALIAS weft)
with_public_headers(weft)
target_link_libraries(weft PUBLIC Threads::Threads)

add_library(weft_shared SHARED $<TARGET_OBJECTS:weft_objects>)
add_library(weft::shared ALIAS weft_shared)
as_versioned_library(weft_shared weft shared 1)
target_link_libraries(weft_shared PUBLIC Threads::Threads)
if(NOT WEFT_IS_TOP_LEVEL)
  set_target_properties(weft_shared PROPERTIES EXCLUDE_FROM_ALL ON)
  return()
endif()

write_pkg_config(${PROJECT_BINARY_DIR} weft ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR})

find_package(Python3 REQUIRED COMPONENTS Interpreter)
file(GLOB HEADERS *.h ../wire/*.h ${PROJECT_SOURCE_DIR}/include/weft/*.h)
set(script ${PROJECT_SOURCE_DIR}/packaging/amalgamate.py)
set(single ${PROJECT_BINARY_DIR}/single)
add_custom_command(OUTPUT ${single}/weft.c ${single}/weft.h
  COMMAND Python3::Interpreter ${script} ${single} ${PROJECT_VERSION} ${SOURCES}
  DEPENDS ${script} ${SOURCES} ${HEADERS}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
add_custom_target(weft_single ALL DEPENDS ${single}/weft.c ${single}/weft.h)
