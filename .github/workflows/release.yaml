name: release

on:
  push:
    tags: ['v[0-9]+.[0-9]+.[0-9]+*']

permissions:
  contents: write
  packages: write

jobs:
  publish:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      GITHUB_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v5
        with:
          # go.mod names the oldest Go that builds it, and a release needs the newest patches.
          go-version: "1.26"
          check-latest: true
      - uses: goreleaser/goreleaser-action@v6
        with:
          version: v2.11.2
          install-only: true
      - uses: ko-build/setup-ko@v0.9
        with:
          version: v0.18.1
      - uses: azure/setup-helm@v4
        with:
          version: v4.2.0
      - name: Log in to the registry
        run: |
          ko login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GITHUB_TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GITHUB_TOKEN"
      - name: Publish
        run: make publish VERSION="$GITHUB_REF_NAME" REGISTRY="ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" SOURCE_URL="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
