ogrdelta_stage(run
  SOURCES column_audit.c commit.c delta.c intake.c lineage.c manifest.c metadata.c options.c pending.c
          prepared.c shards.c share.c stored.c text.c verify.c
  USES od_table PkgConfig::GEOS PkgConfig::PROJ)
