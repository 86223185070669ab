#!/usr/bin/env bash
# Builds the named neighbours from source, into .tools/neighbours. Each takes 5 to 15 minutes, once.
set -euo pipefail
home=$(cd "$(dirname "$0")/.." && pwd)/.tools/neighbours
mkdir -p "$home"

# build NAME MODULE@VERSION PROGRAM=PACKAGE...
# Each is built in its own module, whose replace lines `go install` would refuse. NAME.src leads to its CRDs.
build() {
  local name=$1 module=$2 source program
  shift 2
  [[ -e $home/$name.built && $(<"$home/$name.built") == "$module" ]] && return
  source=$(go -C / mod download -json "$module" | sed -n 's/^\t"Dir": "\(.*\)",$/\1/p')
  for program in "$@"; do
    CGO_ENABLED=0 go -C "$source" build -mod=readonly -buildvcs=false -tags slicelabels -ldflags '-s -w' -o "$home/${program%%=*}" "${program#*=}"
  done
  ln -sfn "$source" "$home/$name.src"
  echo "$module" >"$home/$name.built"
}

for name in "$@"; do
  case $name in
  rollouts) build rollouts github.com/argoproj/argo-rollouts@v1.9.2 rollouts-controller=./cmd/rollouts-controller ;;
  keda) build keda github.com/kedacore/keda/v2@v2.20.2 keda-operator=./cmd/operator keda-adapter=./cmd/adapter ;;
  thanos) build thanos github.com/thanos-io/thanos@v0.42.4 thanos=./cmd/thanos ;;
  victoriametrics) build victoriametrics github.com/VictoriaMetrics/VictoriaMetrics@v1.151.0 victoria-metrics=./app/victoria-metrics ;;
  *) echo "$0: there is no neighbour $name; name rollouts, keda, thanos or victoriametrics" >&2 && exit 1 ;;
  esac
done
