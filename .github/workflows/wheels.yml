name: Wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python -m pip install "cibuildwheel>=4.4,<5"
      - run: python -m cibuildwheel --output-dir wheelhouse
      - uses: actions/upload-artifact@v6
        with:
          name: wheels-${{ matrix.os }}
          path: wheelhouse/*.whl

  # Outside cibuildwheel, whose containers lack what Qt needs. Python 3.15 gets the stable-ABI wheel that 3.12 built.
  test:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
        python: ["3.11", "3.15"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - run: git config --global core.autocrlf false  # Some tests compare files byte by byte.
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/download-artifact@v7
        with:
          name: wheels-${{ matrix.os }}
          path: wheelhouse
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y libegl1 libgl1 libxkbcommon0 libdbus-1-3 libfontconfig1 fonts-dejavu-core
      - name: Install the wheel that fits this Python
        run: |
          python -m pip install --no-index --no-deps --find-links wheelhouse localgen
          python -m pip install "localgen[dev,serve,cluster,ocr,parquet]"
      - name: Run it outside the checkout
        working-directory: ${{ runner.temp }}
        run: localgen run "Ada Lovelace, 36, lives in London." --schema person --model smollm2-135m --no-stdin
      - run: python -m pytest
        env:
          PYTHONUTF8: "1"  # The tests write files in the default encoding, which on Windows is a code page.

  portable:
    if: github.event_name == 'workflow_dispatch' || github.ref_type == 'tag'
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python scripts/portable_wheels.py wheels pyinstaller
      - run: python -m pip install --no-index --find-links wheels localgen pyinstaller
      - run: python scripts/check_frozen.py
      - uses: actions/upload-artifact@v6
        with:
          name: portable-${{ matrix.os }}
          path: wheels/
