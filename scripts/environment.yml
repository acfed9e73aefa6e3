# The newest supported GDAL, with what only conda-forge has: Parquet, pyogrio, Dask, ruff and mypy.
name: ogrdelta
channels:
  - conda-forge
dependencies:
  - c-compiler
  - cxx-compiler
  - pkg-config
  - gdal=3.13
  - libgdal-arrow-parquet
  - libgdal-pg
  - geos
  - proj
  - openssl
  - sqlite
  - libpq
  - yaml
  - libiconv
  - libutf8proc
  - xxhash
  - yajl
  - zlib
  - cmocka
  - python=3.12
  - pip
  - setuptools
  - pytest
  - pyyaml
  - numpy
  - jsonschema
  - psycopg2
  - pyogrio
  - geopandas
  - pyarrow
  - dask
  - distributed
  - ruff=0.16
  - mypy=1.20
