find_package(Python3 REQUIRED COMPONENTS Interpreter)
include_directories(${HELPERS})

function(add_record_test name)
  add_test(NAME record.${name} COMMAND ${ARGN})
  set_tests_properties(record.${name} PROPERTIES LABELS record TIMEOUT 300
    ENVIRONMENT WEFT_CACHE=off)
endfunction()

function(add_record_script name)
  add_record_test(${name} ${CMAKE_COMMAND} -E env PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR} ${ARGN}
    ${Python3_EXECUTABLE} -B ${HELPERS}/run_tests.py test_${name} ${SKIPS})
  set_tests_properties(record.${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

# Tests that need no file.
add_library(record_capture STATIC capture.c)
set_target_properties(record_capture PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(record_capture PUBLIC weft::weft)
foreach(source control.c hierarchy.c macros.c macros_cxx.cc openscreen.cc threads.c)
  get_filename_component(name ${source} NAME_WE)
  add_executable(record_${name} ${source})
  target_link_libraries(record_${name} PRIVATE record_capture)
  add_record_test(${name} record_${name})
endforeach()

add_executable(record_eventheader eventheader.c)
target_include_directories(record_eventheader PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(record_eventheader PRIVATE weft::weft)
add_record_test(eventheader record_eventheader)
set_tests_properties(record.eventheader PROPERTIES SKIP_RETURN_CODE 77)

add_executable(record_disabled disabled.c)
target_include_directories(record_disabled PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_options(record_disabled PRIVATE -DWEFT_DISABLE -O0)
add_record_test(disabled record_disabled)
add_record_test(disabled_resumed record_disabled resumed)

add_record_test(example example_logging_backend)
set_tests_properties(record.example PROPERTIES PASS_REGULAR_EXPRESSION
  "decode root=7 parent=7 id=8 result=0 .*id=9 result=-1 .*play root=7 parent=0 id=7 result=0 ")

if(NOT WEFT_SANITIZE)
  add_record_script(header LIBWEFT=$<TARGET_FILE:weft> CAPTURE=$<TARGET_FILE:record_capture>)
endif()

# Tests that read recordings with the weft program.
if(NOT TARGET weft_program)
  return()
endif()

add_executable(record_scenario scenarios/descendants.c scenarios/events.c scenarios/main.c
  scenarios/processes.c scenarios/resources.c scenarios/service.c scenarios/sharing.c
  scenarios/signals.c scenarios/steps.c scenarios/truncation.c scenarios/user_events.c)
# So that fixtures do not say where they were built.
target_compile_options(record_scenario PRIVATE -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
target_include_directories(record_scenario PRIVATE .)
target_link_libraries(record_scenario PRIVATE weft::weft ${CMAKE_DL_LIBS} rt)
set_target_properties(record_scenario PROPERTIES ENABLE_EXPORTS ON)

add_library(record_plugin MODULE scenarios/plugin.c)
target_include_directories(record_plugin PRIVATE ${PROJECT_SOURCE_DIR}/include)
add_library(record_plugin_with_library MODULE scenarios/plugin.c)
target_link_libraries(record_plugin_with_library PRIVATE weft::weft)
# So that it uses its own copy in a program that has one too.
target_link_options(record_plugin_with_library PRIVATE LINKER:-Bsymbolic)
add_executable(record_plugin_host scenarios/plugin_host.c)
target_include_directories(record_plugin_host PRIVATE .)
target_link_libraries(record_plugin_host PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

add_library(record_slow_reader MODULE scenarios/slow_reader.c)

add_executable(record_profiled scenarios/profiled.c)
target_compile_options(record_profiled PRIVATE -O2 -g -fomit-frame-pointer)
target_link_libraries(record_profiled PRIVATE weft::weft)
add_executable(record_instrumented scenarios/instrumented.cc)
target_compile_options(record_instrumented PRIVATE -g -finstrument-functions)
target_link_libraries(record_instrumented PRIVATE weft::weft ${CMAKE_DL_LIBS})
# Or the plugins would get libc's hooks, which do nothing.
target_link_options(record_instrumented PRIVATE
  LINKER:--export-dynamic-symbol=__cyg_profile_func_enter
  LINKER:--export-dynamic-symbol=__cyg_profile_func_exit)
foreach(level O0 O2)
  add_executable(record_jumps_${level} scenarios/jumps.c)
  # AddressSanitizer would give its frames padding, in which Clang leaves stale return addresses.
  target_compile_options(record_jumps_${level} PRIVATE -${level} -finstrument-functions
    -fno-sanitize=all)
  target_link_libraries(record_jumps_${level} PRIVATE weft::weft)
  add_dependencies(record_instrumented record_jumps_${level})
endforeach()
foreach(name apple melon lemon mango)
  add_library(record_${name} MODULE scenarios/instrumented_plugin.c)
  target_compile_options(record_${name} PRIVATE -finstrument-functions -DNAME=${name})
  add_dependencies(record_instrumented record_${name})
endforeach()
target_link_options(record_lemon PRIVATE LINKER:--build-id=none)
target_link_options(record_mango PRIVATE LINKER:--build-id=none)

set(PROGRAMS
  STRIP=${CMAKE_STRIP}
  PROFILED=$<TARGET_FILE:record_profiled>
  INSTRUMENTED=$<TARGET_FILE:record_instrumented>
  INSTRUMENTED_PLUGINS=$<TARGET_FILE_DIR:record_apple>
  WEFT=$<TARGET_FILE:weft_program>
  SCENARIO=$<TARGET_FILE:record_scenario>
  EXAMPLE_SERVER=$<TARGET_FILE:example_server>
  SLOW_READER=$<TARGET_FILE:record_slow_reader>
  PLUGIN=$<TARGET_FILE:record_plugin>
  PLUGIN_HOST=$<TARGET_FILE:record_plugin_host>
  PLUGIN_WITH_LIBRARY=$<TARGET_FILE:record_plugin_with_library>)
foreach(name chunks environment events fixtures functions kill lone_recording perfetto processes
    restart sampling sharing snapshot user_events)
  add_record_script(${name} ${PROGRAMS})
endforeach()
set_property(TEST record.sampling APPEND PROPERTY LABELS real_time)

# ThreadSanitizer holds a lock of its own in an atomic store, and so hangs if one raises SIGBUS.
if(NOT WEFT_SANITIZE MATCHES thread)
  add_record_script(truncation ${PROGRAMS})
endif()

if(NOT WEFT_SANITIZE)
  add_record_script(strands ${PROGRAMS} LIBWEFT=$<TARGET_FILE:weft>)
endif()

# For `make test-kernel`.
add_custom_target(kernel_test USES_TERMINAL COMMAND ${CMAKE_COMMAND} -E env ${PROGRAMS}
  PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}:${PROJECT_SOURCE_DIR}/tests/kernel
  ${Python3_EXECUTABLE} -B -m unittest -v test_kernel)
add_dependencies(kernel_test weft_program record_scenario record_plugin record_plugin_host
  record_plugin_with_library)
