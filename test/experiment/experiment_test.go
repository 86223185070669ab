//go:build e2e

package experiment

import (
	"encoding/json"
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/tidetable/tidetable/test/internal/load"
	"github.com/tidetable/tidetable/test/internal/realcluster"
)

var (
	out     = flag.String("out", "experiment", "the folder for the results")
	periods = flag.Int("periods", 3, "how many periods to measure")
)

func TestExperiment(t *testing.T) {
	for _, shape := range shapes {
		for _, p := range policies {
			a := arm{p, shape}
			t.Run(a.String(), func(t *testing.T) {
				c := realcluster.Connect(t)
				c.Must(a.save(*out, a.run(t, c)))
			})
		}
	}
	if t.Failed() {
		return
	}
	table, err := report(*out)
	if err != nil {
		t.Fatal(err)
	}
	fmt.Printf("\n%s\nThe table and the charts are in %s.\n", table, *out)
}

func (a arm) run(t *testing.T, c *realcluster.Cluster) (r result) {
	c.Deploy(realcluster.Server("web", 11*time.Millisecond, fmt.Sprint(podRequest), "250m"))
	if a.guard != "" {
		c.Scrape("web")
	}
	c.Kubectl("scale", "deployment/web", fmt.Sprint("--replicas=", fixedPods))
	if a.tidetable {
		c.Install("trainEvaluatePeriod=1m", realcluster.LatencyQuery)
	}
	// The load starts in a trough, which gives an HPA the time to settle before the first rise.
	wave := load.Wave{Shape: a.shape, Low: trough, High: peak, Period: period, Origin: time.Now().Add(-period / 2).Unix()}
	web := c.Watch("web", wave)
	c.Await("the pods", 2*time.Minute, func() bool { return web.Now().Ready == fixedPods })
	if a.targets != "" {
		c.Kubectl("annotate", "deployment/web", "tidetable.io/targets="+a.targets)
	}
	if a.guard != "" {
		c.Kubectl("annotate", "deployment/web", "tidetable.io/guard="+a.guard)
	}
	if a.tidetable {
		// Like the HPA below, it may fall at once, and to one pod.
		c.Kubectl("annotate", "deployment/web", "tidetable.io/enabled=true", "tidetable.io/scale-down-delay=0s", "tidetable.io/min-replicas=1")
	}
	began := time.Now()
	requests := c.StartLoad("web", wave, 2*time.Hour)

	settled := time.Now()
	switch {
	case a.tidetable:
		c.Await("a trusted schedule", 10*period, func() bool { return web.Now().Trusted() })
		r.Learning = time.Since(began)
		settled = time.Now().Add(period / 10)
	case a.hpaTarget > 0:
		c.Apply(fmt.Sprintf(hpa, a.hpaTarget))
		settled = time.Now().Add(period / 4)
	}
	// By then the policy has had part of a trough to give up the pods that it started with.
	r.From = wave.NextRise(settled).Round(time.Second)
	to := r.From.Add(time.Duration(*periods) * period)
	realcluster.Note("measuring from " + r.From.UTC().Format(time.TimeOnly))
	samples := web.Between(r.From.Add(-5*time.Second), to)
	for at := r.From; at.Before(to); at = at.Add(time.Second) {
		for len(samples) > 1 && !samples[1].At.After(at) {
			samples = samples[1:]
		}
		r.Pods = append(r.Pods, float64(samples[0].Replicas))
	}
	if r.Requests = requests.Between(r.From, to); len(r.Requests) != len(r.Pods) {
		t.Fatalf("the load covers %d of %d seconds", len(r.Requests), len(r.Pods))
	}
	r.Usage = usage(t, c, r.From, to)

	if a.stepped && a.shape == load.Square {
		// There is only one, as Tidetable would foresee a second.
		r.Recovery = new(step(c, web, to.Add(period/2+50*time.Second)))
	}
	return r
}

// As in the paper, it has no stabilisation and no rate limits.
const hpa = `
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 1
  maxReplicas: 100
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: %d}}}]
  behavior:
    scaleUp: {stabilizationWindowSeconds: 0, policies: [{type: Pods, value: 100, periodSeconds: 1}]}
    scaleDown: {stabilizationWindowSeconds: 0, policies: [{type: Pods, value: 100, periodSeconds: 1}]}
`

// step doubles a trough's load for a minute, and returns how long it had fewer Ready pods than it fills.
func step(c *realcluster.Cluster, web *realcluster.Watch, at time.Time) (short time.Duration) {
	const length, filled = time.Minute, 2
	time.Sleep(time.Until(at))
	extra := c.StartLoad("web", load.Wave{Shape: load.Square, Low: trough, High: trough, Period: period}, length)
	began := extra.Between(at, time.Now().Add(length))[0].Start
	for _, s := range web.Between(began, began.Add(length)) {
		if s.Ready < filled {
			short = s.At.Sub(began)
		}
	}
	realcluster.Note(fmt.Sprintf("after a step at %s, pods were short for %s", began.Format(time.TimeOnly), short.Round(time.Second)))
	return short
}

// usage reads Prometheus through a pod, as its address is the one that pods see.
func usage(t *testing.T, c *realcluster.Cluster, from, to time.Time) (cores []float64) {
	c.Deploy(realcluster.PrometheusProxy())
	// A rate describes the middle of its window.
	const window = 20 * time.Second
	reply, err := c.Client.CoreV1().Services(c.Apps).ProxyGet("http", "prometheus", "8080", "/api/v1/query_range", map[string]string{
		"query": fmt.Sprintf(`sum(rate(container_cpu_usage_seconds_total{namespace=%q,pod=~"web-.*",container="app"}[%s]))`, c.Apps, window),
		"start": from.Add(window / 2).Format(time.RFC3339), "end": to.Add(window/2 - usageStep).Format(time.RFC3339), "step": usageStep.String(),
	}).DoRaw(t.Context())
	c.Must(err)
	var body struct{ Data struct{ Result model.Matrix } }
	c.Must(json.Unmarshal(reply, &body))
	if len(body.Data.Result) != 1 {
		t.Fatalf("Prometheus has no usage for the pods; it must scrape cAdvisor at least every 10 s: %s", reply)
	}
	cores = make([]float64, to.Sub(from)/usageStep)
	for _, sample := range body.Data.Result[0].Values {
		cores[sample.Timestamp.Time().Sub(from.Add(window/2))/usageStep] = float64(sample.Value)
	}
	return cores
}
