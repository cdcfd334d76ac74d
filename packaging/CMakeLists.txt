# What `cmake --install` puts in place, and CPack's .deb of it. All of it can be moved as a whole.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/weft)
set(here ${CMAKE_CURRENT_BINARY_DIR})

function(install_library target name)
  file(RELATIVE_PATH headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  write_pkg_config(${here} ${name} "\${pcfiledir}/${headers}" "\${pcfiledir}/..")
  install(FILES ${here}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
  install(TARGETS ${target} EXPORT weft)
  install(FILES lib${name}.3 DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)
endfunction()

install(TARGETS weft EXPORT weft)
install_library(weft_shared weft)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/weft TYPE INCLUDE)
install(DIRECTORY ${PROJECT_BINARY_DIR}/single DESTINATION ${CMAKE_INSTALL_DATADIR}/weft)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples TYPE DOC)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)

configure_package_config_file(weftConfig.cmake.in weftConfig.cmake
  INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_BINDIR)
write_basic_package_version_file(weftConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT weft NAMESPACE weft:: FILE weftTargets.cmake DESTINATION ${package_folder})
install(FILES ${here}/weftConfig.cmake ${here}/weftConfigVersion.cmake
  ${PROJECT_SOURCE_DIR}/cmake/WeftGen.cmake DESTINATION ${package_folder})

if(WEFT_PROGRAM)
  install(TARGETS weft_program)
  install(TARGETS weft_cmdline DESTINATION ${CMAKE_INSTALL_LIBDIR}/weft)
  install_library(weft_read weft-read)
  install(FILES completion.bash RENAME weft
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  foreach(folder site-functions vendor-completions) # under /usr, Debian's zsh searches the second
    install(FILES completion.zsh RENAME _weft DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${folder})
  endforeach()
endif()
if(TARGET weft_heap)
  install(TARGETS weft_heap DESTINATION ${CMAKE_INSTALL_LIBDIR}/weft)
endif()
if(WEFT_PROGRAM AND NOT CMAKE_CROSSCOMPILING)
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  add_custom_command(OUTPUT man1/weft.1
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/manual_pages.py
            $<TARGET_FILE:weft_program> man1
    DEPENDS weft_program manual_pages.py)
  add_custom_target(weft_manual ALL DEPENDS man1/weft.1)
  install(DIRECTORY ${here}/man1 TYPE MAN)
endif()

add_custom_target(weft_installed) # all that is installed, without the tests and the examples
foreach(target weft weft_shared weft_single weft_program weft_read weft_python weft_manual)
  if(TARGET ${target})
    add_dependencies(weft_installed ${target})
  endif()
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The weft project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Records programs, and answers questions about traces")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The weft program, libweft, libweft-read, their headers, and the package for Python.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libmicrohttpd12, libarchive13") # which are loaded when needed
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libdebuginfod1, linux-perf, python3")
include(CPack)
