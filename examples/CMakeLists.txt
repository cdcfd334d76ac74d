foreach(example server logging_backend)
  add_executable(example_${example} ${example}.c)
  target_link_libraries(example_${example} PRIVATE weft::weft)
endforeach()
