TOOLS := $(CURDIR)/.tools/bin
IMAGE ?= tidetable:dev
APP_IMAGE ?= tidetable-testapp:dev
PROMETHEUS_URL ?= http://prometheus-operated.monitoring.svc:9090

.PHONY: test race soak test-neighbours test-oldest lint tools build image app-image dist publish manifests e2e e2e-serving experiment bench bench-fleet

# All that CI runs. `go test -short ./...` leaves out the integration tests, and needs no tools.
test: lint race
	go test -timeout 20m ./...

# The race detector slows forecasts tenfold, so of the integration tests it gets those in which most runs at once.
race: tools
	go test -race -short ./...
	go test -race ./test/integration -run 'TestTheApplierBatches|TestQueriesStayWithin|TestOfTwoInstalls|TestTheWebhookLetsGo'

# The simulated sick cluster, on many more scenarios than `make test` draws.
soak:
	go test ./test/closedloop -run TestASickCluster -timeout 0 -stories $(or $(STORIES),2000)

# Against other projects' real programs, which take half an hour to build the first time. NEIGHBOURS picks some. Argo CD needs micromamba.
NEIGHBOURS ?= rollouts keda thanos vpa karpenter flux argocd
test-neighbours: tools
	tools/neighbours.sh $(NEIGHBOURS)
	go test -p 1 ./test/integration ./test/bench -tags neighbours -count 1 -timeout 1h -run '(?i)^TestReal($(subst $() ,|,$(NEIGHBOURS)))'

# The integration tests on the oldest Kubernetes and Prometheus that are supported. It needs micromamba.
# The tests use flags that its kubectl lacks.
OLDEST := $(CURDIR)/.tools/oldest
test-oldest: tools
	test -d $(OLDEST) || micromamba create --yes --quiet --prefix $(OLDEST) --override-channels --channel conda-forge kubernetes-server=1.30.3 etcd=3.4.16 prometheus=2.34.0
	rm -f $(OLDEST)/bin/kubectl
	TOOLS_FIRST=$(OLDEST)/bin go test ./test/integration -count 1 -timeout 20m

lint: tools
	go build ./...
	go vet -tags e2e,neighbours ./...
	$(TOOLS)/golangci-lint run

tools:
	@tools/install.sh

build:
	go build -o bin/ ./cmd/...

image:
	docker build --tag $(IMAGE) .

app-image:
	docker build --tag $(APP_IMAGE) --build-arg PACKAGE=./test/app .

# A release, in dist/ or published. These need ko, helm and goreleaser. See docs/contributing.md.
dist publish: export VERSION ?= v$(shell sed -n 's/^version: //p' manifests/chart/Chart.yaml)
dist publish: export SOURCE_URL ?= https://github.com/tidetable/tidetable
dist publish: export KO_DOCKER_REPO = $(REGISTRY)/tidetable
REGISTRY ?= ghcr.io/tidetable
define package-chart
rm -rf dist && mkdir dist && cp -r manifests/chart dist/
sed 's|^  repository: tidetable$$|  repository: $(KO_DOCKER_REPO)|' manifests/chart/values.yaml >dist/chart/values.yaml
helm package dist/chart --version $(VERSION:v%=%) --app-version $(VERSION) --destination dist
endef

dist:
	$(package-chart)
	ko build ./cmd/tidetable --bare --push=false --oci-layout-path dist/image
	goreleaser release --snapshot

publish:
	$(package-chart)
	ko build ./cmd/tidetable --bare --tags $(VERSION)
	helm push dist/tidetable-$(VERSION:v%=%).tgz oci://$(REGISTRY)/charts
	goreleaser release

# The plain YAML is rendered from the chart. A test fails when the two differ.
manifests: tools
	go test ./test/integration -run TestPlainManifestsMatchTheChart -update

# These three run against the current kubeconfig, whose nodes must be able to get both images. See docs/contributing.md.
ON_CLUSTER = -tags e2e -count 1 -timeout 7h -v -image $(IMAGE) -app-image $(APP_IMAGE) -prometheus-url $(PROMETHEUS_URL)

# A test that waits for its turn in a lane counts against -parallel.
e2e: tools
	go test ./test/e2e $(ON_CLUSTER) -parallel 100 $(E2E_FLAGS)

# Workers on NATS beside KEDA, which the cluster must have, and a simulated vLLM server.
e2e-serving: tools
	go test ./test/serving $(ON_CLUSTER) $(E2E_FLAGS)

# ARMS is a pattern, such as tidetable-square or hpa70. Arms that were run earlier stay in the table and the charts.
experiment: tools
	go test ./test/experiment -run 'TestExperiment/$(ARMS)' $(ON_CLUSTER) -out $(CURDIR)/experiment $(E2E_FLAGS)

# The figures of docs/benchmarks.md, from a folder of history files.
bench:
	go run ./test/bench $(TRACES)

# The figures of docs/scaling-out.md, for N Deployments. COLD limits the slow cold run to so many of them.
bench-fleet: tools
	@go run ./test/fleet -deployments $(or $(N),1000) -cold $(or $(COLD),0) $(FLEET_FLAGS)
