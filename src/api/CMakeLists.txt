# Only shared, since the core's own names have no prefix.
add_library(weft_read SHARED arrays.c cells.c guard.c reader.c result.c stream.c table_column.c trace.c
  values.c)
add_library(weft::read ALIAS weft_read)
as_versioned_library(weft_read weft-read read 0)
target_link_libraries(weft_read PRIVATE weft_core)
target_link_options(weft_read PRIVATE -fno-lto LINKER:--gc-sections LINKER:--as-needed)
