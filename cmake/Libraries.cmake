# What the public libraries have in common.

function(with_public_headers target)
  target_include_directories(${target} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endfunction()

# It exports what the folder's exports.map lists. It is kept apart from libweft.a, so that -lweft
# means that one in the build folder.
function(as_versioned_library target file_name export_name abi_version)
  set(map ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  with_public_headers(${target})
  target_link_options(${target} PRIVATE LINKER:--version-script=${map})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${file_name} EXPORT_NAME ${export_name} LINK_DEPENDS ${map}
    VERSION ${abi_version}.${PROJECT_VERSION_MINOR}.${PROJECT_VERSION_PATCH} SOVERSION ${abi_version}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endfunction()

function(write_pkg_config folder name include_folder library_folder)
  set(weft "Records spans, logs and counters of a C or C++ program")
  set(weft-read "Reads traces of any format that weft knows")
  file(WRITE ${folder}/${name}.pc "includedir=${include_folder}\nlibdir=${library_folder}\n\n"
    "Name: ${name}\nDescription: ${${name}}\nVersion: ${PROJECT_VERSION}\n"
    "Cflags: -I\${includedir}\nLibs: -L\${libdir} -l${name} -pthread\n")
endfunction()
