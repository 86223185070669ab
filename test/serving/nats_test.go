//go:build e2e

// Package serving runs queue workers and a model server on the cluster of the current kubeconfig.
package serving

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/tidetable/tidetable/test/internal/load"
	"github.com/tidetable/tidetable/test/internal/realcluster"
)

var (
	natsImage     = flag.String("nats-image", "nats:2.15.3", "the NATS server's image")
	exporterImage = flag.String("nats-exporter-image", "natsio/prometheus-nats-exporter:0.20.2", "its exporter's image")
	periods       = flag.Int("periods", 3, "how many periods to measure")
)

const (
	period  = 8 * time.Minute
	mayWait = 30 * time.Second
	// Both sides get these.
	mostPods = 16
	delay    = time.Minute
)

const broker = `
apiVersion: v1
kind: Pod
metadata: {name: nats, labels: {app: nats}, annotations: {prometheus.io/scrape: 'true', prometheus.io/port: '7777'}}
spec:
  volumes: [{name: data, emptyDir: {}}]
  containers:
    - name: nats
      image: %s
      args: [--jetstream, --store_dir=/data, --http_port=8222]
      volumeMounts: [{name: data, mountPath: /data}]
      readinessProbe: {httpGet: {path: /healthz, port: 8222}, periodSeconds: 1}
      %[3]s
    - name: exporter
      image: %[2]s
      args: [-jsz=all, 'http://127.0.0.1:8222']
      %[3]s
---
apiVersion: v1
kind: Service
metadata: {name: nats}
spec: {selector: {app: nats}, ports: [{name: client, port: 4222}, {name: monitor, port: 8222}]}
`

const scaledObject = `
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: %[1]s}
spec:
  scaleTargetRef: {name: %[1]s}
  minReplicaCount: 1
  maxReplicaCount: %[4]d
  advanced: {horizontalPodAutoscalerConfig: {behavior: {scaleDown: {stabilizationWindowSeconds: %[5]g}}}}
  triggers:
    - type: nats-jetstream
      metadata: {natsServerMonitoringEndpoint: 'nats.%[2]s.svc:8222', account: $G, stream: %[2]s_%[1]s, consumer: workers, lagThreshold: '%[3]d'}
`

// An arm is workers with a queue and a load of their own. Tidetable scales the one that has no threshold.
type arm struct {
	name      string
	threshold int
	jobs      realcluster.Load
	watch     *realcluster.Watch
}

// The cluster must have KEDA, and its Prometheus must scrape pods by their prometheus.io annotations.
func TestWorkersOnNATSBesideKEDA(t *testing.T) {
	t.Parallel()
	c := realcluster.Connect(t)
	c.Apply(fmt.Sprintf(broker, *natsImage, *exporterImage, realcluster.Restricted))
	c.Kubectl("wait", "pod/nats", "--for=condition=Ready", "--timeout=2m")
	c.Install("trainEvaluatePeriod=1m")

	arms := []*arm{{name: "tidetable"}, {name: "keda-2", threshold: 2}, {name: "keda-10", threshold: 10}, {name: "keda-30", threshold: 30}}
	for _, a := range arms {
		c.Apply(realcluster.App{Name: a.name, Args: []string{"work", "-stream=" + c.Apps + "_" + a.name, "-job=1s", "-start=30s"}, Request: "5m", Limit: "200m"}.Manifest())
		c.Kubectl("scale", "deployment/"+a.name, "--replicas=3")
	}
	c.Kubectl("rollout", "status", "deployment", "--timeout=3m")
	wave := load.Wave{Shape: load.Square, Low: 2, High: 8, Period: period, Origin: time.Now().Add(-period * 3 / 4).Unix()}
	for _, a := range arms {
		a.jobs, a.watch = c.StartLoad("nats", wave, 2*time.Hour, "-stream="+c.Apps+"_"+a.name), c.Watch(a.name, load.Wave{})
		if a.threshold > 0 {
			c.Apply(fmt.Sprintf(scaledObject, a.name, c.Apps, a.threshold, mostPods, delay.Seconds()))
		}
	}
	c.Kubectl("annotate", "deployment/tidetable", "tidetable.io/enabled=true", "tidetable.io/targets=nats-jobs=auto", fmt.Sprint("tidetable.io/backlog=nats-queue within ", mayWait),
		"tidetable.io/service-level=99%", "tidetable.io/min-replicas=1", fmt.Sprint("tidetable.io/max-replicas=", mostPods), fmt.Sprint("tidetable.io/scale-down-delay=", delay))
	c.Await("a trusted schedule", 8*period, func() bool { return arms[0].watch.Now().Trusted() })

	from := wave.NextRise(time.Now().Add(period / 4))
	to := from.Add(time.Duration(*periods) * period)
	realcluster.Note("measuring from " + from.UTC().Format(time.TimeOnly))
	// The log has a second once all of its jobs have begun.
	arms[0].watch.Between(from, to.Add(period/2))
	results := make([]result, len(arms))
	fmt.Println("| Policy | Mean pods | Mean wait, s | 99%, s | Started in time |\n| --- | ---: | ---: | ---: | ---: |")
	for i, a := range arms {
		r := a.measure(t, from, to)
		results[i] = r
		fmt.Printf("| %s | %.1f | %.1f | %.0f | %.1f%% |\n", a.name, r.pods, r.meanWait, r.longWait, 100*r.inTime)
	}

	ours := results[0]
	if capacity := arms[0].watch.Now().Plan.Targets[0].Request; capacity < 0.85 || capacity > 1.15 {
		t.Errorf("it learnt that a pod does %g jobs a second, and one takes a second", capacity)
	}
	if ours.inTime < 0.98 {
		t.Errorf("%.1f%% of its jobs started in time", 100*ours.inTime)
	}
	for i, rival := range results[1:] {
		if rival.inTime >= ours.inTime && rival.pods < ours.pods {
			t.Errorf("%s was as punctual with fewer pods", arms[i+1].name)
		}
	}
}

type result struct{ pods, meanWait, longWait, inTime float64 }

func (a *arm) measure(t *testing.T, from, to time.Time) (r result) {
	samples := a.watch.Between(from, to)
	for _, s := range samples {
		r.pods += float64(s.Replicas) / float64(len(samples))
	}
	seconds := a.jobs.Between(from, to)
	if _, failed := load.Count(seconds); failed > 0 || len(seconds) != int(to.Sub(from).Seconds()) {
		t.Fatalf("%s: %d jobs failed, and those of %d seconds have begun", a.name, failed, len(seconds))
	}
	var waits []float64
	for _, second := range seconds {
		for _, ms := range second.Milliseconds {
			waits = append(waits, ms/1000)
		}
	}
	slices.Sort(waits)
	r.meanWait, r.longWait, r.inTime = stat.Mean(waits, nil), stat.Quantile(0.99, stat.Empirical, waits, nil), stat.CDF(mayWait.Seconds(), stat.Empirical, waits, nil)
	return r
}
