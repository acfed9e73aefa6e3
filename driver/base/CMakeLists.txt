ogrdelta_stage(base
  SOURCES arena.c buffer.c error.c field.c json.c moment.c names.c number.c record.c schema.c
          scratch.c sort.c temporary.c unicode.c value.c wkb.c wkb_pack.c
  USES PkgConfig::GDAL PkgConfig::UTF8PROC Threads::Threads m)
target_include_directories(od_base SYSTEM PUBLIC ${XXHASH_INCLUDE_DIR})
