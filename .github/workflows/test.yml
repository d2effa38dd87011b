name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      # The snapshots are compared byte for byte.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v7
      - run: rustup default stable && rustup update stable
      - run: cargo test --locked
