#!/usr/bin/env bash
# Puts the programs that `make test` needs in .tools/bin.
#
# The servers are built from source, since no package has the newest. That takes a quarter of an hour, once.
# The rest come from conda-forge and Debian where they can.
set -euo pipefail
cd "$(dirname "$0")"

home=$(dirname "$PWD")/.tools
bin=$home/bin
helm_version=4.2.0
lint_version=2.12.2

from_conda() {
  command -v micromamba >/dev/null && micromamba create --yes --quiet --prefix "$home/conda" --override-channels --channel conda-forge \
    "kubernetes-helm=$helm_version" "golangci-lint=$lint_version" && ln -s ../conda/bin/{helm,golangci-lint} "$bin/"
}

# from_debian PACKAGE PROGRAM unpacks a package instead of installing it, which needs no root and starts no server.
from_debian() (
  command -v apt-get >/dev/null && rm -rf "$home/debian" && mkdir "$home/debian" && cd "$home/debian" &&
    apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$1" &&
    dpkg-deb --extract "$1"_*.deb . && "usr/bin/$2" --version >/dev/null 2>&1 && cp "usr/bin/$2" "$bin/" && rm -r "$home/debian"
)

wanted=$(cat install.sh ./*/go.mod | cksum)
if [[ -e $home/installed && $(<"$home/installed") == "$wanted" ]]; then
  exit 0
fi
rm -rf "$home"/{bin,conda,debian,installed}
mkdir -p "$bin"

if ! from_conda; then
  GOBIN=$bin go install "helm.sh/helm/v4/cmd/helm@v$helm_version"
  GOBIN=$bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$lint_version"
fi
if ! from_debian victoria-metrics victoria-metrics; then
  ./neighbours.sh victoriametrics
  ln -s ../neighbours/victoria-metrics "$bin/"
fi

echo "Building Kubernetes and Prometheus. This is done once." >&2
# Kubernetes' programs refuse to start without a version, which only its own build scripts set.
version=$(go -C kubernetes list -m -f '{{.Version}}' k8s.io/kubernetes)
stamp=k8s.io/component-base/version
build=(build -buildvcs=false -gcflags=all=-dwarf=false)
go -C kubernetes "${build[@]}" -o "$bin/" -ldflags "-s -w -X $stamp.gitVersion=$version -X $stamp.gitMajor=1 -X $stamp.gitMinor=$(cut -d. -f2 <<<"$version")" \
  k8s.io/kubernetes/cmd/{kube-apiserver,kube-controller-manager,kube-scheduler,kubectl}
go -C kubernetes "${build[@]}" -o "$bin/etcd" -ldflags '-s -w' go.etcd.io/etcd/server/v3
# The tests discover no targets, and the clouds' libraries are most of a full build.
go -C prometheus "${build[@]}" -o "$bin/" -ldflags '-s -w' -tags remove_all_sd github.com/prometheus/prometheus/cmd/{prometheus,promtool}

echo "$wanted" >"$home/installed"
