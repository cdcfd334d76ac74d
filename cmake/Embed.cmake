function(read_as_c_string file variable)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  set(${variable} "\"${escaped}\"" PARENT_SCOPE)
endfunction()

# embed(FILE NAME) makes "embedded/<file's name>.h", which has the file as the C string NAME.
function(embed file name)
  read_as_c_string(${file} text)
  get_filename_component(base ${file} NAME)
  file(CONFIGURE OUTPUT embedded/${base}.h CONTENT "static const char ${name}[] = ${text};\n")
endfunction()

# embed_folder(FOLDER) makes "embedded/<folder's name>.h", which has a line of an array for each
# file of a web page: its name, its content and its SHA-256.
function(embed_folder folder)
  file(GLOB names CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*.html ${folder}/*.css ${folder}/*.js)
  foreach(name ${names})
    read_as_c_string(${folder}/${name} text)
    file(SHA256 ${folder}/${name} hash)
    string(APPEND lines "{\"${name}\", ${text}, \"${hash}\"},\n")
  endforeach()
  get_filename_component(base ${folder} NAME)
  file(CONFIGURE OUTPUT embedded/${base}.h CONTENT "${lines}")
endfunction()
