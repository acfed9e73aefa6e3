ogrdelta_stage(canon
  SOURCES amount.c cell.c cell_match.c cell_rank.c decimal.c json.c json_read.c key.c reading.c text.c
  USES od_base)
