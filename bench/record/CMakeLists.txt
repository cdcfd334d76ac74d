add_executable(bench_spans EXCLUDE_FROM_ALL spans.c)
target_include_directories(bench_spans PRIVATE . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(bench_spans PRIVATE weft::weft)
# The loops that are compared take about a cycle, so none may get a luckier place than another.
target_compile_options(bench_spans PRIVATE -falign-functions=64 -falign-loops=64)

find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(LTTNG_UST QUIET IMPORTED_TARGET lttng-ust>=2.13)
endif()
if(LTTNG_UST_FOUND)
  target_sources(bench_spans PRIVATE lttng.c)
  target_compile_definitions(bench_spans PRIVATE WITH_LTTNG)
  target_link_libraries(bench_spans PRIVATE PkgConfig::LTTNG_UST ${CMAKE_DL_LIBS})
endif()

add_executable(bench_paced EXCLUDE_FROM_ALL paced.c)
target_link_libraries(bench_paced PRIVATE weft::weft)

add_executable(bench_followed EXCLUDE_FROM_ALL followed.c)
target_link_libraries(bench_followed PRIVATE weft::weft)

add_custom_target(bench_record DEPENDS bench_spans bench_paced bench_followed)
