package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/klauspost/compress/gzip"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/schedule"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

const (
	plannerPeriod = 15 * time.Minute
	// cacheRuns is how many runs a cache lasts for on average.
	cacheRuns = 14
)

// revisionAges are those that a day of planning leaves, in runs.
var revisionAges = []int{1, 2, 3, 8, 16, 24, 48, 72, 96, 116}

// age makes what the cold run stored look as it would after days of runs. A run straight after the cold one would
// have nothing to read, no cache to rewrite and no revisions to thin. Deployments that were left out of the cold run
// get what it stored for their twin, whose load is the same.
func (b *bench) age(ctx context.Context) error {
	return each(ctx, b.deployments[:b.cold], func(first int, d *appsv1.Deployment) error {
		history, newest, err := b.storedFor(ctx, d)
		for i := first; i < len(b.deployments) && err == nil; i += b.cold {
			err = errors.Join(
				b.storeCache(ctx, b.deployments[i], history, time.Duration(1+i%(cacheRuns+1))*plannerPeriod),
				b.storeLedger(ctx, b.deployments[i], history, rand.New(rand.NewPCG(3, uint64(i)))),
				b.storeSchedules(ctx, b.deployments[i], *newest, rand.New(rand.NewPCG(2, uint64(i)))))
		}
		return err
	})
}

func (b *bench) storedFor(ctx context.Context, d *appsv1.Deployment) (load.History, *schedule.Schedule, error) {
	cache, cacheErr := store.GetCache(ctx, b.kube, d)
	record, err := store.Get(ctx, b.kube, d)
	if err := errors.Join(cacheErr, err); err != nil {
		return load.History{}, nil, err
	}
	history := cache.History(testbed.CPUIdentity(d.Namespace, d.Name))
	if known := len(history.Load(0)); known < historyDays*day*99/100 {
		return history, nil, fmt.Errorf("the cold run cached %d minutes, want %d days", known, historyDays)
	}
	newest, err := record.Schedule()
	if err != nil || newest == nil || len(newest.Replicas) == 0 {
		return history, nil, fmt.Errorf("the cold run left no schedule with slots: %s", record.ScheduleText())
	}
	return history, newest, nil
}

func (b *bench) storeCache(ctx context.Context, d *appsv1.Deployment, history load.History, age time.Duration) error {
	cache, err := store.GetCache(ctx, b.kube, d)
	if err != nil {
		return err
	}
	histories := map[string]load.History{testbed.CPUIdentity(d.Namespace, d.Name): testbed.AsCachedEarlier(history, age)}
	_, err = cache.Save(ctx, b.kube, histories, time.Now().Add(-age))
	return err
}

func (b *bench) storeSchedules(ctx context.Context, d *appsv1.Deployment, newest schedule.Schedule, random *rand.Rand) error {
	record, err := store.Ensure(ctx, b.kube, b.kube, d, nil)
	if err != nil {
		return err
	}
	// The run that is measured is one that has to learn its weights.
	newest.Targets = slices.Clone(newest.Targets)
	for i := range newest.Targets {
		newest.Targets[i].Weights = nil
	}
	if *resize {
		// Advice is renewed once a day, so a few Deployments are due in each run.
		newest.Requests = &schedule.Requests{
			At:    time.Now().Add(-time.Duration(1+random.IntN(96)) * plannerPeriod),
			Sizes: []schedule.Request{{Container: "app", Resource: "memory", From: 1 << 30, To: 1 << 29}},
		}
	}
	newest.Revision, newest.PlannedAt = 1000, newest.PlannedAt.Add(-plannerPeriod)
	text, err := newest.Marshal()
	if err != nil {
		return err
	}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	for _, runs := range revisionAges {
		line, err := earlierRevision(newest, runs, random).Marshal()
		if err != nil {
			return err
		}
		fmt.Fprintf(writer, "%s\n", line)
	}
	if err := writer.Close(); err != nil {
		return err
	}
	record.Object.Data = map[string]string{scheduleKey: string(text), "schedule.txt": newest.Text()}
	record.Object.BinaryData = map[string][]byte{"revisions.json.gz": packed.Bytes()}
	if d == b.deployments[0] && len(record.Revisions()) != 1+len(revisionAges) {
		return errors.New("not all the revisions that were made up can be read; has their format changed?")
	}
	return b.kube.Update(ctx, record.Object)
}

// earlierRevision differs in a few slots, since equal revisions would compress too well.
func earlierRevision(s schedule.Schedule, runs int, random *rand.Rand) *schedule.Schedule {
	ago := time.Duration(runs) * plannerPeriod
	s.Revision, s.PlannedAt, s.Start = s.Revision-runs, s.PlannedAt.Add(-ago), s.Start.Add(-ago)
	cut := len(s.Replicas) - int(ago/s.Step.Duration)%len(s.Replicas)
	s.Replicas, s.Targets = slices.Concat(s.Replicas[cut:], s.Replicas[:cut]), slices.Clone(s.Targets)
	for range 10 {
		s.Replicas[random.IntN(len(s.Replicas))]++
	}
	for i := range s.Targets {
		s.Targets[i].Expected, s.Targets[i].Upper = nil, nil
	}
	return &s
}
