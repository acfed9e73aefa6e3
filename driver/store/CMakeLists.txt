ogrdelta_stage(store
  SOURCES create.c index.c index_write.c journal.c looking.c runs.c seen.c
          sql.c state.c store.c version.c versions.c writer.c
  USES od_canon PkgConfig::SQLITE)
