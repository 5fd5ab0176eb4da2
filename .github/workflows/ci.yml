name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: ./run lint
        shell: bash -el {0}

  conda:
    name: ${{ matrix.name }}
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: GDAL 3.3, gdal: "3.3" }
          - { name: GDAL 3.13, gdal: "3.13" }
          - { name: QGIS 3.44, qgis: conda }
    env:
      MAXLIK_GDAL: ${{ matrix.gdal }}
      MAXLIK_QGIS: ${{ matrix.qgis }}
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: ./run test -q
        shell: bash -el {0}

  debian:
    name: QGIS 3.22
    runs-on: ubuntu-latest
    container: debian:12
    env:
      MAXLIK_QGIS: debian
    steps:
      # The packaging tests need a git checkout, and without git the action downloads an archive.
      - run: apt-get update -qq && apt-get install -y -qq git ca-certificates
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory '*'
      - run: ./run test -q

  windows:
    name: Windows, quick tests
    runs-on: windows-latest
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: maxlik
          create-args: qgis=3.44 scipy pytest
          init-shell: powershell
      - run: python -m pytest -q --quick
        shell: pwsh
