ogrdelta_stage(source
  SOURCES archive.c arrow_method.c bound.c catch.c columns.c crs.c csv_geometry.c cursor.c damage.c
          dataset_name.c delivery.c feature.c feature_method.c files.c flatgeobuf.c flatgeobuf_method.c
          geopackage_method.c georeference.c handle.c narrow.c pattern.c plain.c projector.c scan.c
          shapefile.c source.c sqlite_file.c
  USES od_tabular od_policy PkgConfig::PROJ PkgConfig::SQLITE PkgConfig::CRYPTO)
