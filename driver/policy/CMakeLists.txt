ogrdelta_stage(policy
  SOURCES check.c encoding.c keys.c lists.c name_set.c path.c policy.c scalars.c secrets.c syntax.c tree.c
  USES od_base PkgConfig::YAML)
