// Package planjob is one run of the planner: it finds the workloads that are due, reads their
// history, and stores a schedule for each.
package planjob

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/config"
	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/core/problem"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
)

// Component is the planner's name in Events and in managed fields.
const Component = "tidetable-planner"

// A Job is one shard of one run. Runs may overlap or repeat, since every write checks what it read.
type Job struct {
	Kube       client.Client
	Prometheus *prom.Client
	Config     config.Config
	// Install is the namespace that the Job is installed in, or "" to plan for any install.
	Install string
	// The Job plans the workloads whose names hash to Shard, out of Shards.
	Shard, Shards int
	Now           func() time.Time
	Log           *slog.Logger

	// applier is the time for which one is known to have run.
	applier calendar.Interval

	planned, failed, unreachable, queries, samples, bytesWritten atomic.Int64
}

// Run plans what is due, stalest first, until done or until the context ends. A workload that fails
// gets an Event, and does not fail the run unless Prometheus could be reached for none.
func (j *Job) Run(ctx context.Context) error {
	j.Prometheus.Observe = func(request prom.Request) {
		j.queries.Add(1)
		j.samples.Add(int64(request.Samples))
	}
	fleet, err := j.survey(ctx)
	if err != nil {
		return err
	}
	j.applier = j.applierSpan(ctx)
	// One more than the cores keeps them busy while a batch waits for Prometheus.
	workers := min(runtime.GOMAXPROCS(0)+1, batchesAtOnce, j.Config.Prometheus.MaxConcurrentQueries)
	var group errgroup.Group
	group.SetLimit(workers)
	for _, batch := range inBatches(fleet.due, workers) {
		if ctx.Err() != nil {
			break
		}
		group.Go(func() error {
			j.planBatch(ctx, batch)
			return nil
		})
	}
	_ = group.Wait()
	if ctx.Err() == nil && j.Shard == 0 {
		j.sweep(ctx, fleet)
	}

	left := int64(len(fleet.due)) - j.planned.Load() - j.failed.Load()
	j.Log.Info("run ended", "optedIn", fleet.optedIn, "due", len(fleet.due), "planned", j.planned.Load(), "failed", j.failed.Load(),
		"left", left, "queries", j.queries.Load(), "samples", j.samples.Load(), "bytesWritten", j.bytesWritten.Load())
	switch {
	case j.unreachable.Load() > 0 && j.planned.Load() == 0:
		return errors.New("no history could be read from Prometheus, so the schedules stay as they were; see the errors above")
	case left > 0:
		j.Log.Warn("the run was cut short; those left come first next time; if this repeats, raise planner.shards", "left", left)
	}
	return nil
}

func (j *Job) planBatch(ctx context.Context, batch []*task) {
	readTogether(ctx, batch, j.readNews)
	for _, round := range inRounds(batch) {
		if ctx.Err() != nil {
			return
		}
		readTogether(ctx, round, j.readHistories)
		for _, t := range round {
			j.finish(ctx, t)
		}
	}
}

// readTogether retries a panic one by one, so that it fails its own workload alone.
func readTogether(ctx context.Context, tasks []*task, read func(context.Context, []*task)) {
	if err := contain(func() error { read(ctx, tasks); return nil }); err != nil {
		for _, t := range tasks {
			t.err = contain(func() error { read(ctx, []*task{t}); return t.err })
		}
	}
}

func (j *Job) finish(ctx context.Context, t *task) {
	err := contain(func() error { return j.plan(ctx, t) })
	// The collector would scan it for the rest of the run.
	defer func() { *t = task{} }()
	switch {
	case err == nil:
		j.planned.Add(1)
	case ctx.Err() == nil:
		j.failed.Add(1)
		j.Log.Error("plan failed", "deployment", t.String(), "error", err)
		j.announce(ctx, t, corev1.EventTypeWarning, string(problem.PlanFailed), err.Error())
	}
}

func contain(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a bug in Tidetable; please report it: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}

func (j *Job) announce(ctx context.Context, t *task, kind, reason, message string) {
	if err := j.Kube.Create(ctx, t.NewEvent(j.Now(), Component, kind, reason, message)); err != nil {
		j.Log.Warn("could not record an Event", "reason", reason, "error", err)
	}
}
