find_package(PkgConfig REQUIRED)
pkg_check_modules(CORE_LIBS REQUIRED IMPORTED_TARGET sqlite3 zlib libzstd)

# All of the program but its command line, so that tests can link it.
file(GLOB_RECURSE CORE_SOURCES CONFIGURE_DEPENDS
  base/*.c model/*.c formats/*.c stages/*.c store/*.c sql/*.c reports/*.c)
add_library(weft_core STATIC ${CORE_SOURCES})
set_target_properties(weft_core PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(weft_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(weft_core PUBLIC PkgConfig::CORE_LIBS Threads::Threads m)
