#!/usr/bin/env bash
# Builds the named neighbours from source, into .tools/neighbours. Each takes 3 to 15 minutes, once.
set -euo pipefail
home=$(cd "$(dirname "$0")/.." && pwd)/.tools/neighbours
mkdir -p "$home"

# download NAME MODULE@VERSION makes NAME.src lead to its source, where its CRDs are.
download() {
  ln -sfn "$(go -C / mod download -json "$2" | sed -n 's/^\t"Dir": "\(.*\)",$/\1/p')" "$home/$1.src"
}

# build NAME MODULE@VERSION PROGRAM=PACKAGE...
# Each is built in its own module, whose replace lines `go install` would refuse. Unoptimised code builds sooner.
build() {
  local name=$1 module=$2 program
  shift 2
  [[ -e $home/$name.built && $(<"$home/$name.built") == "$module" ]] && return
  download "$name" "$module"
  cat "$home/$name.src/go.sum" >"$home/$name.sum"
  # A folder that is a module of its own is not part of the download.
  grep -v '^replace .*/api => ./api$' "$home/$name.src/go.mod" >"$home/$name.mod"
  for program in "$@"; do
    CGO_ENABLED=0 go -C "$home/$name.src" build -modfile "$home/$name.mod" -mod=mod -buildvcs=false -tags slicelabels \
      -gcflags 'all=-N -l -dwarf=false' -ldflags '-s -w' -o "$home/${program%%=*}" "${program#*=}"
  done
  echo "$module" >"$home/$name.built"
}

for name in "$@"; do
  case $name in
  rollouts) build rollouts github.com/argoproj/argo-rollouts@v1.9.2 rollouts-controller=./cmd/rollouts-controller ;;
  keda) build keda github.com/kedacore/keda/v2@v2.20.2 keda-operator=./cmd/operator keda-adapter=./cmd/adapter ;;
  thanos) build thanos github.com/thanos-io/thanos@v0.42.4 thanos=./cmd/thanos ;;
  vpa) build vpa k8s.io/autoscaler/vertical-pod-autoscaler@v1.7.1 vpa-{recommender=./pkg/recommender,updater=./pkg/updater,admission=./pkg/admission-controller} ;;
  karpenter) build karpenter sigs.k8s.io/karpenter@v1.14.1 karpenter=./kwok ;;
  flux)
    build flux github.com/fluxcd/kustomize-controller@v1.9.6 kustomize-controller=.
    download flux-sources github.com/fluxcd/source-controller@v1.9.6
    ;;
  argocd)
    # 3.2.12 does not compile, and the modules of 3.3 and later lack gitops-engine.
    build argocd github.com/argoproj/argo-cd/v3@v3.2.11 argocd=./cmd
    [[ -d $home/redis ]] || micromamba create --yes --quiet --prefix "$home/redis" --override-channels --channel conda-forge redis-server=8.6.2
    ;;
  victoriametrics) build victoriametrics github.com/VictoriaMetrics/VictoriaMetrics@v1.151.0 victoria-metrics=./app/victoria-metrics ;;
  *) echo "$0: there is no neighbour $name; name rollouts, keda, thanos, vpa, karpenter, flux, argocd or victoriametrics" >&2 && exit 1 ;;
  esac
done
