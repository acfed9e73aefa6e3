# What only scripts/bench needs: a peer, and the means to draw the chart.
name: ogrdelta-bench
channels:
  - conda-forge
dependencies:
  - duckdb-cli=1.5
  - python=3.12
  - matplotlib-base
