ogrdelta_stage(table SOURCES audit.c boxes.c columns.c cursor.c table.c USES od_diff)
