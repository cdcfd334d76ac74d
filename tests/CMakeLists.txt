# One test for each core/*.c and each cli/test_*.py.
find_package(Python3 REQUIRED COMPONENTS Interpreter)

function(add_labelled_test label name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 300)
endfunction()

file(GLOB CORE_TESTS CONFIGURE_DEPENDS core/*.c)
foreach(source ${CORE_TESTS})
  get_filename_component(name ${source} NAME_WE)
  add_executable(core_${name} ${source})
  target_include_directories(core_${name} PRIVATE .)
  target_link_libraries(core_${name} PRIVATE weft_core)
  target_link_options(core_${name} PRIVATE -fno-lto)
  add_labelled_test(core core.${name} core_${name})
endforeach()

add_executable(read_api read/api.c)
target_include_directories(read_api PRIVATE .)
target_link_libraries(read_api PRIVATE weft::read)
add_labelled_test(core read.api read_api)

file(GLOB CLI_TESTS CONFIGURE_DEPENDS cli/test_*.py)
foreach(script ${CLI_TESTS})
  get_filename_component(module ${script} NAME_WE)
  string(REGEX REPLACE "^test_" "cli." name ${module})
  add_labelled_test(cli ${name} ${CMAKE_COMMAND} -E env
    PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/cli
    WEFT=$<TARGET_FILE:weft_program>
    EXAMPLE_SERVER=$<TARGET_FILE:example_server>
    EXAMPLE_OUTLINE=$<TARGET_FILE:example_outline>
    ${Python3_EXECUTABLE} -B -m unittest -v ${module})
  # A script that skipped a test shows as skipped, unless another of its tests failed.
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "\nOK \\(skipped=")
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
    ${SHARED}/conformance/run --weft $<TARGET_FILE:weft_program> ${suite} ${ARGN})
endfunction()

foreach(suite fxt json_trace ctf ctf2 gen eventheader perf)
  add_conformance_test(${suite})
endforeach()
add_conformance_test(perfetto --skip real_chrome) # docs/formats.md says why
add_shared_test(cut_corpus corpus ${CMAKE_COMMAND} -E env
  PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/cli WEFT=$<TARGET_FILE:weft_program>
  ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/cut_corpus.py ${SHARED}/corpus)

# `make fuzz` builds this with libFuzzer.
add_library(fuzz_targets OBJECT fuzz/targets.c fuzz/fuzzer.c)
target_link_libraries(fuzz_targets PUBLIC weft_core weft::weft)
if(WEFT_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
