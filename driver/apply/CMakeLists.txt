pkg_check_modules(PQ REQUIRED IMPORTED_TARGET GLOBAL libpq)

ogrdelta_stage(apply
  SOURCES agenda.c apply.c columns.c compare.c delta_file.c design.c events.c filter.c fit.c geopackage.c history.c
          job.c ledger.c locate.c postgres.c postgres_rows.c postgres_table.c request.c sqlite.c sqlite_file.c
          sqlite_rows.c sqlite_table.c srid.c target.c verify.c write.c
  USES od_run PkgConfig::PQ)
