foreach(example server slow_tail logging_backend)
  add_executable(example_${example} ${example}.c)
  target_link_libraries(example_${example} PRIVATE weft::weft)
endforeach()

if(TARGET weft::read)
  add_executable(example_outline outline.c)
  target_link_libraries(example_outline PRIVATE weft::read)
endif()

if(TARGET weft_program AND CMAKE_VERSION VERSION_GREATER_EQUAL 3.20)
  add_subdirectory(timeline)
endif()
