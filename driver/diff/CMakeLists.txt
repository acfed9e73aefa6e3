ogrdelta_stage(diff
  SOURCES batch.c causes.c changes.c explain.c guards.c judge.c key_faults.c layouts.c pair.c pass.c readers.c
          replay.c resolve.c scan.c settle.c spool.c window.c
  USES od_store od_source)
