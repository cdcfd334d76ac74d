# embed(FILE NAME) makes "embedded/<file's name>.h", which has the file as the C string NAME.
function(embed file name)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  get_filename_component(base ${file} NAME)
  file(CONFIGURE OUTPUT embedded/${base}.h CONTENT "static const char ${name}[] = \"${escaped}\";\n")
endfunction()
