# weft_gen(NAME CONFIG file [PREFIX prefix] [PLATFORMS name...] [INCLUDE_DIRECTORIES folder...])
#
# Makes the static library NAME from a tracer's configuration; link it to get its headers too. The
# code is generated again when the configuration, a file that it includes, or weft changes.
#
# PREFIX, by default NAME_, takes the place of the configuration's, since CMake must know the files'
# names before they exist. The configuration's own folder is searched after INCLUDE_DIRECTORIES.
# NAME_METADATA is set to the path of the metadata.
#
# weft itself runs on the host. It is WEFT_EXECUTABLE, or the one in this build, or one in PATH.
include_guard()
cmake_policy(VERSION 3.20) # for DEPFILE with Make

function(weft_gen name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "CONFIG;PREFIX" "PLATFORMS;INCLUDE_DIRECTORIES")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "weft_gen: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(NOT DEFINED arg_CONFIG)
    message(FATAL_ERROR "weft_gen: CONFIG is missing")
  endif()
  if(NOT DEFINED arg_PREFIX)
    string(MAKE_C_IDENTIFIER ${name}_ arg_PREFIX)
  endif()

  if(NOT WEFT_EXECUTABLE AND TARGET weft_program AND NOT CMAKE_CROSSCOMPILING)
    set(weft weft_program)
  else()
    find_program(WEFT_EXECUTABLE weft NO_CMAKE_FIND_ROOT_PATH REQUIRED DOC "weft, for the host")
    set(weft ${WEFT_EXECUTABLE})
  endif()

  get_filename_component(config ${arg_CONFIG} ABSOLUTE)
  get_filename_component(config_folder ${config} DIRECTORY)
  set(options)
  foreach(folder IN LISTS arg_INCLUDE_DIRECTORIES ITEMS ${config_folder})
    get_filename_component(folder ${folder} ABSOLUTE)
    list(APPEND options -I ${folder})
  endforeach()

  set(out ${CMAKE_CURRENT_BINARY_DIR}/${name}-generated)
  string(REGEX REPLACE "_+$" "" base ${out}/${arg_PREFIX})
  set(sources ${base}.c ${base}.h ${base}-bitfield.h)
  list(REMOVE_DUPLICATES arg_PLATFORMS)
  if(arg_PLATFORMS)
    list(APPEND sources ${base}-platform.h)
  endif()
  foreach(platform IN LISTS arg_PLATFORMS)
    list(APPEND options --platform ${platform})
    list(APPEND sources ${base}-platform-${platform}.c ${base}-platform-${platform}.h)
  endforeach()

  add_custom_command(OUTPUT ${sources} ${out}/metadata
    COMMAND ${CMAKE_COMMAND} -E make_directory ${out}
    COMMAND ${weft} gen ${options} -p ${arg_PREFIX} -c ${out} -H ${out} -m ${out}
            --depfile ${out}.d ${config}
    DEPENDS ${config} ${weft}
    DEPFILE ${out}.d
    COMMENT "Generating the tracer ${name}"
    VERBATIM)
  add_library(${name} STATIC ${sources})
  if(NOT CMAKE_C_COMPILER_LOADED) # a project that is all C++
    list(FILTER sources INCLUDE REGEX "\\.c$")
    set_source_files_properties(${sources} PROPERTIES LANGUAGE CXX)
  endif()
  target_include_directories(${name} PUBLIC ${out})
  set(${name}_METADATA ${out}/metadata PARENT_SCOPE)
endfunction()
