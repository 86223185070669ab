#!/usr/bin/env bash
# Puts the programs that `make test` needs in .tools/bin.
#
# With micromamba they come from conda-forge, in seconds. Without it, or with TOOLS_FROM=go, they are built from
# source. That takes a quarter of an hour, and gives newer versions, so the two ways test both ends of the range.
set -euo pipefail
cd "$(dirname "$0")"

home=$(dirname "$PWD")/.tools
bin=$home/bin
helm_version=4.2.0
lint_version=2.12.2
programs=(etcd kube-apiserver kube-controller-manager kube-scheduler kubectl prometheus helm golangci-lint)

from_conda() {
  micromamba create --yes --quiet --prefix "$home/conda" --override-channels --channel conda-forge \
    kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16 prometheus=2.34.0 \
    "kubernetes-helm=$helm_version" "golangci-lint=$lint_version" || return
  for program in "${programs[@]}"; do ln -s "../conda/bin/$program" "$bin/"; done
  # conda-forge has neither of these.
  from_debian prometheus promtool || go -C prometheus build -o "$bin/" github.com/prometheus/prometheus/cmd/promtool
  from_debian victoria-metrics victoria-metrics || victoria_from_source
}

# from_debian PACKAGE PROGRAM unpacks a package instead of installing it, which needs no root and starts no server.
from_debian() (
  command -v apt-get >/dev/null && rm -rf "$home/debian" && mkdir "$home/debian" && cd "$home/debian" &&
    apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$1" &&
    dpkg-deb --extract "$1"_*.deb . && "usr/bin/$2" --version >/dev/null 2>&1 && cp "usr/bin/$2" "$bin/" && rm -r "$home/debian"
)

victoria_from_source() {
  ./neighbours.sh victoriametrics && ln -s ../neighbours/victoria-metrics "$bin/"
}

from_source() {
  echo "Building the test tools from source. This is done once, and takes about 15 minutes." >&2
  # Kubernetes' programs refuse to start without a version, which only its own build scripts set.
  local version minor stamp=k8s.io/component-base/version
  version=$(go -C kubernetes list -m -f '{{.Version}}' k8s.io/kubernetes)
  minor=$(cut -d. -f2 <<<"$version")
  go -C kubernetes build -o "$bin/" \
    -ldflags "-X $stamp.gitVersion=$version -X $stamp.gitMajor=1 -X $stamp.gitMinor=$minor" \
    k8s.io/kubernetes/cmd/{kube-apiserver,kube-controller-manager,kube-scheduler,kubectl}
  go -C kubernetes build -o "$bin/etcd" go.etcd.io/etcd/server/v3
  go -C prometheus build -o "$bin/" github.com/prometheus/prometheus/cmd/{prometheus,promtool}
  victoria_from_source
  GOBIN=$bin go install "helm.sh/helm/v4/cmd/helm@v$helm_version"
  GOBIN=$bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$lint_version"
}

start_afresh() {
  rm -rf "$home"/{bin,conda,debian,installed}
  mkdir -p "$bin"
}

wanted=$(cat install.sh ./*/go.mod | cksum)
if [[ -z ${TOOLS_FROM:-} && -e $home/installed && $(<"$home/installed") == "$wanted" ]]; then
  exit 0
fi

start_afresh
if [[ ${TOOLS_FROM:-} == go ]] || ! command -v micromamba >/dev/null; then
  from_source
elif ! from_conda; then
  echo "conda-forge could not supply the test tools for this platform." >&2
  start_afresh
  from_source
fi

for program in "${programs[@]}" promtool victoria-metrics; do
  [[ -x $bin/$program ]] || { echo "$0: $program was not installed" >&2; exit 1; }
done
echo "$wanted" >"$home/installed"
