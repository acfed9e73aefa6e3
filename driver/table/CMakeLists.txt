ogrdelta_stage(table SOURCES arrow.c arrow_column.c audit.c boxes.c columns.c cursor.c table.c USES od_diff)
