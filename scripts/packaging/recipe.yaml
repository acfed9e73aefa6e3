# rattler-build build --recipe scripts/packaging/recipe.yaml --output-dir /tmp/packages --channel conda-forge
context:
  gdal: ${{ env.get("OGRDELTA_GDAL", default="3.13") }}
  python: ${{ env.get("OGRDELTA_PYTHON_VERSION", default="3.12") }}

package:
  name: ogrdelta
  version: 1.0.0

source:
  path: ../..

build:
  number: 0
  string: gdal${{ gdal | replace(".", "") }}_py${{ python | replace(".", "") }}_0
  script:
    # The build is told of the machine's certificates under a name that Node does not read.
    - export NODE_EXTRA_CA_CERTS="${SSL_CERT_FILE:-}"
    - npm install --prefix build --no-audit --no-fund --ignore-scripts leaflet@1.9.4
    - export LDFLAGS="${LDFLAGS:-} -Wl,-rpath-link,$PREFIX/lib"
    - cmake -S . -B build -G Ninja ${CMAKE_ARGS} -DCMAKE_INSTALL_PREFIX="$PREFIX" -DBUILD_TESTING=OFF
      -DOGRDELTA_LEAFLET="$PWD/build/node_modules/leaflet" -DOGRDELTA_PYTHON_DIR="${SP_DIR#"$PREFIX"/}"
    - cmake --build build --parallel "$CPU_COUNT"
    - cmake --install build --strip

requirements:
  build:
    - c-compiler
    - cxx-compiler
    - cmake
    - ninja
    - nodejs
    - pkg-config
  host:
    - libgdal-core ${{ gdal }}.*
    - geos
    - proj
    - openssl
    - libsqlite
    - sqlite >=3.35 # else an old one is chosen, whose files replace those of libsqlite
    - yaml
    - libiconv
    - libutf8proc
    - libpq
    - xxhash
    - yajl
    - simdjson
    - zlib
    - python ${{ python }}.*
  run:
    - python
    - sqlite >=3.35
  ignore_run_exports:
    from_package:
      - xxhash # only its header is used

tests:
  # The main job: the first export hands on all rows, the second only the changes, and then none are pending.
  - files:
      source:
        - data/parcels/
    script:
      - cd data/parcels
      - ogr2ogr all.gpkg DELTA:policy.yaml -oo SOURCE=week1.geojson
      - ogrdelta report policy.yaml week2.html -source week2.geojson
      - grep -q 'Redistribution and use' week2.html
      - ogr2ogr changes.gpkg DELTA:policy.yaml -oo SOURCE=week2.geojson
      - "ogrinfo -so changes.gpkg parcels | grep -x 'Feature Count: 4'"
      - ogrdelta status policy.yaml -source week2.geojson | grep '0 inserted, 0 updated, 0 deleted, 12 unchanged'
      - python -c "import ogrdelta; assert ogrdelta.open('policy.yaml', run=2).counts['updated'] == 2"
      - test -f "$CONDA_PREFIX/share/qgis/python/plugins/ogrdelta_qgis/python/ogrdelta/__init__.py"

about:
  summary: Makes GDAL yield only the features that changed
  license: MIT AND BSD-2-Clause
  license_file:
    - LICENSE
    - build/LICENSE.leaflet
