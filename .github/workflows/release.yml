name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  build:
    strategy:
      matrix:
        include:
          # The oldest runners, since a binary needs the glibc that it was built with, or a later one.
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: macos-latest, target: x86_64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc, flags: -C target-feature=+crt-static }
    runs-on: ${{ matrix.os }}
    env:
      AWS_LC_SYS_PREBUILT_NASM: "1"
      RUSTFLAGS: ${{ matrix.flags }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup update stable
      - run: rustup target add ${{ matrix.target }}
      - run: cargo build --locked --release --target ${{ matrix.target }}
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.target }}
          path: |
            target/${{ matrix.target }}/release/shearpin
            target/${{ matrix.target }}/release/shearpin.exe
          if-no-files-found: error

  publish:
    needs: [test, build]
    # For lipo, which joins the two Mac binaries for the bundle.
    runs-on: macos-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v6
        with:
          path: built
      - name: Pack
        run: |
          chmod +x built/*/shearpin*
          mkdir dist binaries
          for folder in built/*; do
            cp LICENSE "$folder"
            tar -czf "dist/shearpin-${folder#built/}.tar.gz" -C "$folder" .
          done
          lipo -create -output binaries/shearpin-darwin built/*-apple-darwin/shearpin
          cp built/x86_64-unknown-linux-gnu/shearpin binaries/shearpin-linux
          cp built/x86_64-pc-windows-msvc/shearpin.exe binaries/shearpin.exe
          npm install --global @anthropic-ai/mcpb@2.1.2
          packaging/bundle binaries dist "$GITHUB_REPOSITORY" "$GITHUB_REF_NAME"
          (cd dist && shasum -a 256 -- * > ../SHA256SUMS) && mv SHA256SUMS dist
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --notes-file CHANGELOG.md
