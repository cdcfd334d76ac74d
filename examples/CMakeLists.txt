foreach(example server logging_backend)
  add_executable(example_${example} ${example}.c)
  target_link_libraries(example_${example} PRIVATE weft::weft)
endforeach()

if(TARGET weft_program AND CMAKE_VERSION VERSION_GREATER_EQUAL 3.20)
  add_subdirectory(timeline)
endif()
