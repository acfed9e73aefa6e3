ogrdelta_stage(tabular
  SOURCES csv.c csv_check.c dates.c decode.c footer.c header.c readings.c rows.c sheet.c sheet_layer.c sniff.c
          spelling.c split.c table.c view.c workbook.c
  USES od_policy)
