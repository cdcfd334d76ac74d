# A project of its own, since it is built for another machine:
#   cmake -S examples/firmware -B build/firmware --toolchain cortex-m3.cmake -DWEFT_EXECUTABLE=...
cmake_minimum_required(VERSION 3.21)
project(firmware LANGUAGES C)

add_compile_options(-Os -g -ffunction-sections -Wall -Wextra -Wconversion -Werror)

include(../../cmake/WeftGen.cmake)
weft_gen(tracer CONFIG tracer.yaml PLATFORMS sink ring)

add_executable(firmware main.c board.c)
target_link_libraries(firmware PRIVATE tracer)
target_link_options(firmware PRIVATE
  -nostartfiles --specs=nano.specs -Wl,--gc-sections -T ${CMAKE_CURRENT_SOURCE_DIR}/board.ld)
set_target_properties(firmware PROPERTIES
  SUFFIX .elf LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/board.ld)
