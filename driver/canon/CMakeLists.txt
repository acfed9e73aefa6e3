ogrdelta_stage(canon
  SOURCES amount.c cell.c cell_match.c cell_rank.c decimal.c definition.c definition_bytes.c
          definition_change.c hasher.c json.c json_read.c key.c reading.c sha.c text.c
  USES od_geometry od_source PkgConfig::CRYPTO)
