find_package(Python3 REQUIRED COMPONENTS Interpreter)
include_directories(${PROJECT_SOURCE_DIR}/tests)

function(add_record_test name)
  add_test(NAME record.${name} COMMAND ${ARGN})
  set_tests_properties(record.${name} PROPERTIES LABELS record TIMEOUT 300)
endfunction()

function(add_record_script name)
  add_record_test(${name} ${CMAKE_COMMAND} -E env PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR} ${ARGN}
    ${Python3_EXECUTABLE} -B -m unittest -v test_${name})
endfunction()

# Tests that need no file.
add_library(record_capture STATIC capture.c)
set_target_properties(record_capture PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(record_capture PUBLIC weft::weft)
foreach(source control.c hierarchy.c macros.c macros_cxx.cc threads.c)
  get_filename_component(name ${source} NAME_WE)
  add_executable(record_${name} ${source})
  target_link_libraries(record_${name} PRIVATE record_capture)
  add_record_test(${name} record_${name})
endforeach()

add_executable(record_disabled disabled.c)
target_include_directories(record_disabled PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_options(record_disabled PRIVATE -DWEFT_DISABLE -O0)
add_record_test(disabled record_disabled)

add_record_test(example example_logging_backend)
set_tests_properties(record.example PROPERTIES PASS_REGULAR_EXPRESSION
  "decode root=7 parent=7 id=8 result=0 .*id=9 result=-1 .*play root=7 parent=0 id=7 result=0 ")

if(NOT WEFT_SANITIZE)
  add_record_script(header)
endif()
