package main

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
)

const (
	applierScrape = 30 * time.Second
	// measured counts the Deployments whose live usage the applier knows.
	measured = `count(tidetable_live_replicas > 0 unless on (namespace, deployment) tidetable_hold{reason="UsageUnknown"})`
)

// startApplier waits until it has stored its first decisions, which shows as its CPU use falling off.
func (b *bench) startApplier(ctx context.Context) (err error) {
	if b.applier, err = b.rig.StartComponent(ctx, "applier"); err != nil {
		return err
	}
	if err := b.awaitQuiet(ctx); err != nil {
		return err
	}
	fmt.Printf("applier's start: %.1f CPU seconds, %s\n", cpuSeconds(b.applier), memory(b.applier))
	return nil
}

// awaitQuiet waits for 3 s in which the applier is all but idle.
func (b *bench) awaitQuiet(ctx context.Context) error {
	for range 200 {
		before := cpuSeconds(b.applier)
		if err := sleepUntil(ctx, time.Now().Add(3*time.Second)); err != nil || cpuSeconds(b.applier)-before < 0.1 {
			return err
		}
	}
	return fmt.Errorf("the applier is never idle:\n%s", b.applier.Log())
}

// watchApplier returns the cores that it uses between the planner's runs.
func (b *bench) watchApplier(ctx context.Context, span time.Duration) (float64, error) {
	servers, before := b.serversCPU(), cpuSeconds(b.applier)
	if err := sleepUntil(ctx, time.Now().Add(span)); err != nil {
		return 0, err
	}
	used := cpuSeconds(b.applier) - before
	fmt.Printf("applier between runs: %.4f cores, %.0f MiB; CPU seconds in %s: applier %.2f, %s\n",
		used/span.Seconds(), peakMiB(b.applier), span, used, servers())

	known, err := b.query(ctx, measured)
	if err != nil {
		return 0, err
	}
	if known != len(b.deployments) {
		return 0, fmt.Errorf("the applier knows the usage of only %d Deployments, so its cost would be understated", known)
	}
	trusted, err := b.query(ctx, "sum(tidetable_schedule_trusted)")
	fmt.Printf("live usage is known for %d Deployments, and %d schedules are trusted\n", known, trusted)
	return used / span.Seconds(), err
}

func (b *bench) query(ctx context.Context, query string) (int, error) {
	prometheus, err := api.NewClient(api.Config{Address: b.rig.PrometheusURL})
	if err != nil {
		return 0, err
	}
	value, _, _, err := promv1.NewAPI(prometheus).Query(ctx, query, time.Now())
	if vector, _ := value.(model.Vector); len(vector) == 1 {
		return int(vector[0].Value), nil
	}
	return 0, err
}
