package integration

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/applier"
	"github.com/tidetable/tidetable/internal/cluster/config"
	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/simulate/backtest"
	"github.com/tidetable/tidetable/planner/forecast"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

// A steppedApplier runs in this process, and decides only when told to, at a given time.
type steppedApplier struct {
	*applier.Applier
	t   *testing.T
	bed *testbed.Bed
	now time.Time
}

func newSteppedApplier(t *testing.T, bed *testbed.Bed, cfg config.Config, live func(prom.Query) prom.Reading) *steppedApplier {
	a := &steppedApplier{t: t, bed: bed}
	a.Applier = applier.New(applier.Options{
		Kube: kubeClientFor(bed, bed.Kubeconfig), Config: cfg, Interval: backtest.Tick, Log: slog.New(slog.DiscardHandler),
		Now: func() time.Time { return a.now },
		Live: func(_ context.Context, queries []prom.Query) []prom.Reading {
			return []prom.Reading{live(queries[0])}
		},
	})
	return a
}

// decide returns the count that it leaves.
func (a *steppedApplier) decide(app *testbed.App, now time.Time) int32 {
	a.t.Helper()
	a.now = now
	a.Measure(a.t.Context())
	a.bed.Eventually(func() error {
		result, err := a.Reconcile(a.t.Context(), workload.Ref{Kind: workload.Deployment, Namespace: app.Namespace, Name: app.Name})
		if err == nil && result.RequeueAfter < time.Second {
			err = fmt.Errorf("the applier wants to try again in %s", result.RequeueAfter)
		}
		return err
	})
	return app.Replicas()
}

// scheduledAndUnforeseen is 4 days of requests that surge at 22:45, and on the last evening at 23:25 too.
func scheduledAndUnforeseen() (samples []forecast.Sample) {
	end := time.Now().UTC().Truncate(24 * time.Hour)
	for at := end.AddDate(0, 0, -4); !at.After(end); at = at.Add(time.Minute) {
		load, minute := 200.0, at.Hour()*60+at.Minute()-22*60
		switch {
		case minute >= 45 && minute < 60:
			load = 650
		case minute >= 85 && minute < 95 && end.Sub(at) < time.Hour:
			load = 450 + 30*float64(minute-85)
		}
		samples = append(samples, forecast.Sample{Time: at, Value: load})
	}
	return samples
}

func TestApplierAndBacktestDecideAlike(t *testing.T) {
	bed := testbed.New(t)
	cfg := config.Default()
	cfg.Queries = map[string]string{"requests": "unused"}
	web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 3, Settings: map[string]string{
		"enabled": "true", "targets": "requests=90", "default-replicas": "3", "application-time-to-start": "2m", "scale-down-limit": "2/1m",
	}})
	samples := scheduledAndUnforeseen()
	r, err := backtest.Run(t.Context(), backtest.Scenario{
		Settings: settings.Parse(web.Get().Annotations, cfg.Install()), Last: 90 * time.Minute,
		Measures: []backtest.Measure{{Name: "requests", Samples: samples, Request: 90 / 0.7}},
	}, nil)
	bed.Must(err)
	want := r.Outcome(backtest.Tidetable)
	if want.Changes < 8 {
		t.Fatalf("the backtest changes the count only %d times", want.Changes)
	}

	var tick int
	a := newSteppedApplier(t, bed, cfg, func(prom.Query) (lastMinute prom.Reading) {
		for back := 1; back <= 4; back++ {
			lastMinute.Total += r.Demand[max(0, tick-back)] * 90 / 0.7 / 4
		}
		return lastMinute
	})
	plans, got := r.Plans, []int32{}
	for tick = range want.Replicas {
		for ; len(plans) > 0 && !plans[0].PlannedAt.After(r.At(tick)); plans = plans[1:] {
			editRecord(t, bed, web, func(record *store.Record, kube client.Writer) error {
				return record.Publish(t.Context(), kube, &plans[0], nil)
			})
		}
		if got = append(got, a.decide(web, r.At(tick))); tick > 0 && got[tick] != got[tick-1] {
			web.AwaitRollout()
		}
	}
	if !slices.Equal(got, want.Replicas) {
		t.Errorf("by tick, the applier set\n%v\nand the backtest\n%v", got, want.Replicas)
	}
}

func TestANewPodStaysUntilUsageShowsIt(t *testing.T) {
	bed := testbed.New(t)
	cfg := config.Default()
	cfg.WarmUp = 0
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk("scale-down-delay", "0s", "min-replicas", "1")})
	// The first pod must be warm when the second arrives.
	bed.Eventually(func() error {
		w := workload.Of(web.Get())
		err := workload.AddPods(t.Context(), kubeClientFor(bed, bed.Kubeconfig), w.Namespace, []*workload.Workload{w})
		if err == nil && load.Sum(time.Now(), w.States(), nil, load.Timing{Scrape: time.Second}).Warm == 0 {
			err = errors.New("the first pod is still warming up")
		}
		return err
	})
	arrival := time.Now()
	web.Scale(2)
	web.AwaitRollout()
	perPod := 0.6
	a := newSteppedApplier(t, bed, cfg, func(query prom.Query) prom.Reading {
		reading := prom.Reading{Scrape: time.Second, Pods: map[string]map[string]float64{}}
		for _, pod := range query.Pods {
			reading.Pods[pod] = map[string]float64{"app": perPod}
		}
		return reading
	})

	// The first pod's usage alone would fit in one.
	for range 3 {
		if got := a.decide(web, arrival); got != 2 {
			t.Fatalf("%d replicas as the second pod arrives, want 2", got)
		}
	}
	perPod = 0.3
	if got := a.decide(web, time.Now().Add(time.Minute)); got != 1 {
		t.Errorf("%d replicas once usage shows that one is enough, want 1", got)
	}
}
