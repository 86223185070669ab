#!/usr/bin/env bash
# Builds a release in dist/: an archive for each platform, the chart, a krew manifest and checksums.
set -euo pipefail
cd "$(dirname "$0")/.."

platforms=${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64}
version=${VERSION:-v$(sed -n 's/^version: //p' manifests/chart/Chart.yaml)}
# Where the archives are to be served from. Without it they are named alone, for `krew install --archive`.
download=${DOWNLOAD_URL:+${DOWNLOAD_URL%/}/}

die() { echo "dist: $*" >&2; exit 1; }
sums() { if command -v sha256sum >/dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi; }

[[ $version =~ ^v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]] || die "VERSION=$version is not a semantic version; write it as v1.2.3"
for platform in ${platforms//,/ }; do
  [[ $platform =~ ^(linux|darwin|windows)/(amd64|arm64)$ ]] || die "no platform is called $platform; use linux, darwin or windows with amd64 or arm64, as in linux/amd64"
done

rm -rf dist
mkdir dist
cat >dist/tidetable.yaml <<YAML
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: tidetable
spec:
  version: $version
  shortDescription: Inspect and override predictive autoscaling
  description: |
    Shows why Tidetable runs the replicas that it does, rolls back or pins its
    schedules, and replays a Deployment's history against the HPA.
  platforms:
YAML

for platform in ${platforms//,/ }; do
  os=${platform%/*} arch=${platform#*/}
  archive=tidetable_${version}_${os}_$arch.tar.gz
  echo "dist: building $archive" >&2
  CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -o dist/staging/ \
    -ldflags "-s -w -X github.com/tidetable/tidetable/internal/cli.version=$version" ./cmd/...
  cp LICENSE dist/staging/
  (cd dist/staging && tar -czf "../$archive" -- *)
  rm -r dist/staging
  plugin=kubectl-tidetable$(GOOS=$os go env GOEXE)
  cat >>dist/tidetable.yaml <<YAML
    - selector:
        matchLabels: {os: $os, arch: $arch}
      uri: $download$archive
      sha256: "$(sums "dist/$archive" | cut -d' ' -f1)"
      files:
        - {from: $plugin, to: .}
        - {from: LICENSE, to: .}
      bin: $plugin
YAML
done

.tools/bin/helm package manifests/chart --version "${version#v}" --app-version "$version" --destination dist >&2
(cd dist && sums -- * >.sums && mv .sums checksums.txt)
ls dist
