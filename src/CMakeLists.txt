# The hot loops call small functions in other files. The tests link the ordinary code beside it.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_BUILD_TYPE STREQUAL Release)
  add_compile_options(-flto=auto -ffat-lto-objects -fno-plt)
  add_link_options(-flto=auto)
  # GCC would build small structs in vectors, from fields that it has just stored one by one. The CPU
  # cannot forward such stores, and stalls.
  add_compile_options(-fno-tree-slp-vectorize)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/Dependencies.cmake)
find_package(PkgConfig)
if(NOT PKG_CONFIG_FOUND)
  list(APPEND MISSING_PACKAGES pkgconf)
endif()
find_modules(CORE_LIBS sqlite3=libsqlite3-dev yaml-0.1=libyaml-dev zlib=zlib1g-dev libzstd=libzstd-dev
  liblzma=liblzma-dev libdw=libdw-dev libelf=libelf-dev libtraceevent=libtraceevent-dev
  libpcre2-8=libpcre2-dev)
find_modules(ARCHIVE libarchive=libarchive-dev) # only its header: see base/archive_reader.c
if(NOT SKBUILD) # a wheel has only libweft-read
  find_modules(HTTP libmicrohttpd=libmicrohttpd-dev) # likewise: see view/http.h
  find_modules(CLI_LIBS libedit=libedit-dev)
endif()
find_library(IBERTY_LIBRARY iberty)
if(NOT IBERTY_LIBRARY)
  list(APPEND MISSING_PACKAGES libiberty-dev)
endif()
stop_if_packages_are_missing()

include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
embed(${CMAKE_CURRENT_SOURCE_DIR}/pipeline/rules/builtin.yaml BUILTIN_YAML)
embed(${CMAKE_CURRENT_SOURCE_DIR}/formats/perfetto/schemas/kernel_events.txt KERNEL_EVENTS_SCHEMA)
embed(${CMAKE_CURRENT_SOURCE_DIR}/formats/perfetto/schemas/packets.txt PACKETS_SCHEMA)
embed(${CMAKE_CURRENT_SOURCE_DIR}/formats/perfetto/schemas/track_events.txt TRACK_EVENTS_SCHEMA)
embed(${CMAKE_CURRENT_SOURCE_DIR}/sql/modules.sql MODULES_SQL)
embed(${CMAKE_CURRENT_SOURCE_DIR}/sql/left_out.txt LEFT_OUT)
embed(${CMAKE_CURRENT_SOURCE_DIR}/gen/starter.yaml STARTER_YAML)
embed(${CMAKE_CURRENT_SOURCE_DIR}/gen/starter-freertos.yaml STARTER_FREERTOS_YAML)
embed(${CMAKE_CURRENT_SOURCE_DIR}/reports/flame/flame.css FLAME_CSS)
embed(${CMAKE_CURRENT_SOURCE_DIR}/reports/flame/flame.js FLAME_JS)
embed_folder(${PROJECT_SOURCE_DIR}/web)
foreach(template hooks.h glue.c stamp.c file.h file.c ring.h ring.c sink.h sink.c freertos.h freertos.c)
  string(TOUPPER ${template}.in name)
  string(MAKE_C_IDENTIFIER ${name} name)
  embed(${CMAKE_CURRENT_SOURCE_DIR}/gen/platforms/${template}.in ${name})
endforeach()
foreach(template api.h bitfield.h common.c stream.c event.c)
  string(MAKE_C_IDENTIFIER GEN_${template} name)
  string(TOUPPER ${name} name)
  embed(${CMAKE_CURRENT_SOURCE_DIR}/gen/code/${template}.in ${name})
endforeach()
file(GLOB STANDARD_CONFIGS CONFIGURE_DEPENDS gen/config/standard/*.yaml)
foreach(file ${STANDARD_CONFIGS})
  get_filename_component(name ${file} NAME_WE)
  string(MAKE_C_IDENTIFIER ${name} name)
  string(TOUPPER ${name} name)
  embed(${file} ${name})
endforeach()

# All of the program but its command line, so that tests can link it.
file(GLOB_RECURSE CORE_SOURCES CONFIGURE_DEPENDS
  base/*.c model/*.c formats/*.c gen/*.c pipeline/*.c store/*.c sql/*.c reports/*.c
  analysis/*.c symbols/*.c capture/*.c view/*.c)
if(SKBUILD)
  list(FILTER CORE_SOURCES EXCLUDE REGEX "/src/(gen|capture|view)/([a-z]+/)?[a-z0-9_]+\\.c$")
endif()
add_library(weft_core STATIC ${CORE_SOURCES})
set_target_properties(weft_core PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden) # for libweft-read
target_include_directories(weft_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}
  PRIVATE ${CMAKE_CURRENT_BINARY_DIR} ${HTTP_INCLUDE_DIRS} ${ARCHIVE_INCLUDE_DIRS})
file(RELATIVE_PATH from_program ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/weft)

# scripts/fetch-sqlite-wasm puts it there. GCC's link-time optimizer loses what assembly defines.
set(WEFT_SQLITE_WASM ${PROJECT_BINARY_DIR}/npm/node_modules/@sqlite.org/sqlite-wasm CACHE PATH
  "The npm package @sqlite.org/sqlite-wasm, for SQL in the files of weft view -o")
file(GLOB script CONFIGURE_DEPENDS ${WEFT_SQLITE_WASM}/dist/index.mjs)
if(script)
  set(binary ${WEFT_SQLITE_WASM}/dist/sqlite3.wasm)
  set_source_files_properties(view/sqlite_wasm.c PROPERTIES
    COMPILE_DEFINITIONS "SQLITE_WASM_SCRIPT=\"${script}\";SQLITE_WASM_BINARY=\"${binary}\""
    COMPILE_OPTIONS -fno-lto OBJECT_DEPENDS "${script};${binary}")
endif()

set_source_files_properties(capture/preload.c PROPERTIES
  COMPILE_DEFINITIONS WEFT_PRIVATE_LIBRARIES="${from_program}")
set_source_files_properties(formats/parquet/parquet.c cli/main.c PROPERTIES
  COMPILE_DEFINITIONS WEFT_VERSION="${PROJECT_VERSION}")
target_link_libraries(weft_core PUBLIC PkgConfig::CORE_LIBS Threads::Threads m iberty ${CMAKE_DL_LIBS})

add_subdirectory(api)
if(SKBUILD)
  return()
endif()

file(GLOB CLI_SOURCES CONFIGURE_DEPENDS cli/*.c)
add_executable(weft_program ${CLI_SOURCES})
set_target_properties(weft_program PROPERTIES
  OUTPUT_NAME weft RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(weft_program PRIVATE weft_core PkgConfig::CLI_LIBS)
if(WEFT_SANITIZE)
  # Relocating the sanitizers' tables would be much of each test's time.
  target_link_options(weft_program PRIVATE -no-pie)
endif()

add_subdirectory(libweft-cmdline)
add_subdirectory(libweft-heap)
