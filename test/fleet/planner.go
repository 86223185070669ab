package main

import (
	"context"
	"fmt"
	"time"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

// A run is what one run of the planner cost.
type run struct {
	took    time.Duration
	peakMiB float64
}

func (b *bench) plan(ctx context.Context, name string) (run, error) {
	servers, began := b.serversCPU(), time.Now()
	planner, err := b.rig.StartComponent(ctx, "planner", "--deadline=12h")
	if err != nil {
		return run{}, err
	}
	var r run
	var atPeak string
	// The peak that wait4 gives can be the parent's, so it is read while the planner lives.
	for planner.Ended() == nil {
		if peak := peakMiB(planner); peak > r.peakMiB {
			r.peakMiB, atPeak = peak, memory(planner)
		}
		if err := sleepUntil(ctx, time.Now().Add(20*time.Millisecond)); err != nil {
			return run{}, err
		}
	}
	r.took = time.Since(began)
	ended, counts := planner.Ended(), testbed.RunCounts(planner.Log())
	if !ended.Success() || counts["planned"] != len(b.deployments) {
		return run{}, fmt.Errorf("the planner did not plan the whole fleet:\n%s", planner.Log())
	}
	fmt.Printf("%s run of %d: %.1f s, %s, %d queries, %d samples, %d bytes written; CPU seconds: planner %.1f, %s\n",
		name, counts["planned"], r.took.Seconds(), atPeak, counts["queries"], counts["samples"], counts["bytesWritten"],
		(ended.UserTime() + ended.SystemTime()).Seconds(), servers())
	return r, nil
}
