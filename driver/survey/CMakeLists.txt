ogrdelta_stage(survey
  SOURCES census.c compare.c extract.c hints.c identify.c key.c nameless.c noise.c place.c plan.c prints.c
          profile.c suggest.c types.c write.c
  USES od_run PkgConfig::PROJ PkgConfig::SQLITE)
