package realcluster

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidetable/tidetable/test/internal/load"
)

// Restricted is what a container needs in these namespaces.
const Restricted = `securityContext: {runAsNonRoot: true, runAsUser: 65532, allowPrivilegeEscalation: false, ` +
	`capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}`

// An App is a Deployment of test/app behind a Service.
type App struct {
	Name string
	Args []string
	// Request and Limit are a pod's CPU.
	Request, Limit string
}

// Server returns an App whose pods take 5 s to start, and spend some CPU time on each request.
func Server(name string, work time.Duration, request, limit string) App {
	return App{Name: name, Args: []string{"serve", "-work=" + work.String(), "-start=5s"}, Request: request, Limit: limit}
}

// PrometheusProxy returns an App named prometheus, which stands in front of the cluster's.
func PrometheusProxy(flags ...string) App {
	return App{Name: "prometheus", Args: append([]string{"proxy", "-to=" + *PrometheusURL}, flags...), Request: "10m", Limit: "1"}
}

// Manifest returns the Deployment and the Service.
func (app App) Manifest() string {
	args, _ := json.Marshal(app.Args) // Strings cannot fail.
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers:
        - name: app
          image: %[2]s
          imagePullPolicy: IfNotPresent
          args: %[3]s
          resources: {requests: {cpu: %[4]s}, limits: {cpu: %[5]s}}
          readinessProbe: {httpGet: {path: /ready, port: 8080}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 10}
          lifecycle: {preStop: {sleep: {seconds: 3}}}
          %[6]s
---
apiVersion: v1
kind: Service
metadata: {name: %[1]s}
spec: {selector: {app: %[1]s}, ports: [{port: 8080}]}
`, app.Name, *AppImage, args, app.Request, app.Limit, Restricted)
}

// Deploy creates or changes an App, and waits for its rollout.
func (c *Cluster) Deploy(app App) {
	c.t.Helper()
	c.Apply(app.Manifest())
	c.Kubectl("rollout", "status", "deployment/"+app.Name, "--timeout=2m")
}

// LatencyQuery is the chart value that names a Server's mean latency, once it is scraped.
const LatencyQuery = `queries.latency=sum(rate(work_seconds_sum` + ownPods + `[30s]))/sum(rate(work_seconds_count` + ownPods + `[30s]))`

const ownPods = `{namespace="${namespace}"\,pod=~"${pods}"\}`

// Scrape annotates an App's pods for Prometheus, and waits for their rollout.
func (c *Cluster) Scrape(name string) {
	c.t.Helper()
	c.Kubectl("patch", "deployment/"+name, "--patch", `{"spec":{"template":{"metadata":{"annotations":{"prometheus.io/scrape":"true","prometheus.io/port":"8080"}}}}}`)
	c.Kubectl("rollout", "status", "deployment/"+name, "--timeout=3m")
}

// A Load is a pod that sends requests to a Service beside it.
type Load struct {
	cluster *Cluster
	pod     string
}

// StartLoad starts a Load, which ends by itself after a length of time. The flags are those of `app load`.
func (c *Cluster) StartLoad(service string, wave load.Wave, length time.Duration, flags ...string) Load {
	c.t.Helper()
	pod := fmt.Sprintf("load-%s-%d", service, time.Now().UnixMilli())
	var more string
	for _, flag := range flags {
		more += ", " + strconv.Quote(flag)
	}
	c.Apply(fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: %s}
spec:
  restartPolicy: Never
  containers:
    - name: load
      image: %s
      imagePullPolicy: IfNotPresent
      args: [load, -service=%s, -shape=%s, -low=%g, -high=%g, -period=%s, -origin=%d, -duration=%s%s]
      resources: {requests: {cpu: 100m}}
      %s
`, pod, *AppImage, service, wave.Shape, wave.Low, wave.High, wave.Period, wave.Origin, length, more, Restricted))
	c.Kubectl("wait", "pod/"+pod, "--for=condition=Ready", "--timeout=2m")
	return Load{c, pod}
}

// Between waits for the requests that were due in [from, to), and returns what became of them, in order.
func (l Load) Between(from, to time.Time) (seconds []load.Second) {
	l.cluster.t.Helper()
	time.Sleep(time.Until(to.Add(load.Timeout + 2*time.Second)))
	for line := range strings.Lines(l.cluster.Kubectl("logs", l.pod)) {
		var second load.Second
		l.cluster.Must(json.Unmarshal([]byte(line), &second))
		if !second.Start.Before(from) && second.Start.Before(to) {
			seconds = append(seconds, second)
		}
	}
	slices.SortFunc(seconds, func(a, b load.Second) int { return a.Start.Compare(b.Start) })
	return seconds
}
