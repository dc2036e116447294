# A tag such as v0.1.0 makes a draft release. Nothing is sent to a package registry.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: ubuntu-22.04, name: linux-x86_64, parts: wheel crates sdks }
          - { system: ubuntu-22.04-arm, name: linux-aarch64, parts: wheel }
          - { system: macos-15, name: macos-aarch64, parts: wheel }
          - { system: macos-15-intel, name: macos-x86_64, parts: wheel }
          - { system: windows-2025, name: windows-x86_64, parts: wheel }
    runs-on: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: astral-sh/setup-uv@v6
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: scripts/package dist ${{ matrix.parts }}
      - name: Run the wheel's binary, and pack it alone too
        run: |
          uv pip install --target installed dist/runtower_bin-*.whl
          version=$(installed/bin/runtower --version)
          [ "$GITHUB_REF_TYPE" != tag ] || [ "$version" = "runtower ${GITHUB_REF_NAME#v}" ]
          cp LICENSE installed/bin
          tar -czf "dist/runtower-${{ matrix.name }}.tar.gz" -C installed/bin .
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum -- * >../SHA256SUMS && mv ../SHA256SUMS .
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --verify-tag ./*
        env:
          GH_TOKEN: ${{ github.token }}
