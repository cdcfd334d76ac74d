# One test for each C file and each test_*.py in these folders, which mirror those of src/.
set(FOLDERS analysis api base capture cli formats gen libweft-heap model pipeline reports sql store
  symbols view)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# These go by what the scheduler and the clock really do, which a busy machine can upset.
set(REAL_TIME "^capture|^conformance.field_(profiles|waits|recorder)|follow|live_|catch|transport|perf_report|guides")

function(add_labelled_test label name)
  add_test(NAME ${name} COMMAND ${ARGN})
  if(name MATCHES ${REAL_TIME} AND NOT name MATCHES sweeps)
    list(APPEND label real_time)
  endif()
  set_tests_properties(${name} PROPERTIES LABELS "${label}" TIMEOUT 300 ENVIRONMENT WEFT_CACHE=off)
endfunction()

function(add_c_test folder source)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${folder}_${name} ${source})
  target_include_directories(${folder}_${name} PRIVATE ${HELPERS})
  if(folder STREQUAL api)
    target_link_libraries(${folder}_${name} PRIVATE weft::read)
  else()
    target_link_libraries(${folder}_${name} PRIVATE weft_core)
    target_link_options(${folder}_${name} PRIVATE -fno-lto)
  endif()
  add_labelled_test(core ${folder}.${name} ${folder}_${name})
endfunction()

function(add_script_test folder script)
  get_filename_component(module ${script} NAME_WE)
  string(REGEX REPLACE "^test_" "${folder}." name ${module})
  add_labelled_test(cli ${name} ${CMAKE_COMMAND} -E env
    PYTHONPATH=${HELPERS}:${CMAKE_CURRENT_SOURCE_DIR}/${folder}
    WEFT=$<TARGET_FILE:weft_program>
    PYTHON_PACKAGE=${PROJECT_BINARY_DIR}/python
    SCENARIO=$<TARGET_FILE:record_scenario>
    EXAMPLE_SERVER=$<TARGET_FILE:example_server>
    EXAMPLE_SLOW_TAIL=$<TARGET_FILE:example_slow_tail>
    EXAMPLE_OUTLINE=$<TARGET_FILE:example_outline>
    ${Python3_EXECUTABLE} -B ${HELPERS}/run_tests.py ${module} ${SKIPS})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

foreach(folder ${FOLDERS})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  foreach(source ${sources})
    add_c_test(${folder} ${source})
  endforeach()
  file(GLOB scripts CONFIGURE_DEPENDS ${folder}/test_*.py)
  foreach(script ${scripts})
    add_script_test(${folder} ${script})
  endforeach()
endforeach()

# These need a folder that lies beside the checkout, which is looked for when the test runs.
set(SHARED ${PROJECT_SOURCE_DIR}/../shared)
function(add_shared_test name folder)
  set(skipped 77)
  add_labelled_test(conformance ${name} sh -c
    "test -d \"$0\" || exit ${skipped} && exec \"$@\"" ${SHARED}/${folder} ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE ${skipped})
endfunction()

function(add_conformance_test suite)
  add_shared_test(conformance.${suite} conformance
    ${Python3_EXECUTABLE} ${SHARED}/conformance/run --weft $<TARGET_FILE:weft_program> ${suite})
endfunction()

foreach(suite fxt ctf ctf2 gen eventheader perf perfetto system)
  add_conformance_test(${suite})
endforeach()

add_shared_test(conformance.json_trace conformance ${Python3_EXECUTABLE} -B
  ${CMAKE_CURRENT_SOURCE_DIR}/json_trace.py ${SHARED}/conformance/run $<TARGET_FILE:weft_program>
  ${SHARED}/corpus)

# Its cases link programs with libweft, and with no sanitizer's runtime.
if(NOT WEFT_SANITIZE)
  foreach(part recorder readers profiles waits formats)
    add_shared_test(conformance.field_${part} conformance ${Python3_EXECUTABLE} -B
      ${CMAKE_CURRENT_SOURCE_DIR}/field.py ${SHARED}/conformance/run $<TARGET_FILE:weft_program> ${part}.)
  endforeach()
endif()

add_shared_test(cut_corpus corpus ${CMAKE_COMMAND} -E env
  PYTHONPATH=${HELPERS} WEFT=$<TARGET_FILE:weft_program>
  ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/cut_corpus.py ${SHARED}/corpus)

# `make fuzz` builds this with libFuzzer.
add_library(fuzz_targets OBJECT fuzz/targets.c fuzz/fuzzer.c)
target_link_libraries(fuzz_targets PUBLIC weft_core weft::weft)
if(WEFT_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
