ogrdelta_stage(geometry
  SOURCES assign.c distance.c figure.c form.c match.c plain.c shaper.c shift.c snap.c trail_outline.c
          trail_vertex.c
  USES od_base PkgConfig::GEOS)
target_compile_definitions(od_geometry PRIVATE GEOS_USE_ONLY_R_API)
