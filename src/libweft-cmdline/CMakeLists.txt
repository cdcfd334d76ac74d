add_library(weft_cmdline MODULE load.c
  ../libweft/cmdline.c ../libweft/part_client.c ../libweft/system.c)
set_target_properties(weft_cmdline PROPERTIES OUTPUT_NAME weft-cmdline
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} C_VISIBILITY_PRESET hidden)
target_include_directories(weft_cmdline PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(weft_cmdline PRIVATE -fno-sanitize=all)
target_link_options(weft_cmdline PRIVATE -fno-sanitize=all LINKER:-z,defs)
target_link_libraries(weft_cmdline PRIVATE Threads::Threads)
add_dependencies(weft_program weft_cmdline)
