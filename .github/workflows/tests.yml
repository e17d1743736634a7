# This workflow passes actionlint, but has never run. `.ci/run` makes the checks of its first job on any Debian machine.
name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  checks:
    name: lint, types, site and cluster
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python -m pip install --editable ".[test,lint,docs]"
      - run: ruff check . && ruff format --check .
      - run: lint-imports
      - run: mypy
      - run: mkdocs build --strict
      - run: pytest -m "(docker or browser) and not slow"

  tests:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}, ${{ matrix.resolution }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.x"]  # the oldest that is allowed, and the newest
        include:
          - python: "3.11"
            resolution: lowest-direct
          - python: "3.x"
            resolution: highest
    steps:
      - run: git config --global core.autocrlf false  # the tests read files byte for byte
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          check-latest: true
      - run: python -m pip install uv
      - run: uv pip install --system --resolution ${{ matrix.resolution }} --editable ".[test]"
      # With CI set a skip fails, and Windows skips the tests of POSIX signals.
      - run: env -u CI pytest -m "not (slow or docker or browser)"
