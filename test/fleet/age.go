package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/tidetable/tidetable/internal/demand"
	"github.com/tidetable/tidetable/internal/store"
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
// have nothing to read, no cache to rewrite and no revisions to thin.
func (b *bench) age(ctx context.Context) error {
	return each(ctx, b.deployments, func(i int, d *appsv1.Deployment) error {
		if err := b.ageCache(ctx, d, time.Duration(1+i%(cacheRuns+1))*plannerPeriod); err != nil {
			return err
		}
		return b.ageSchedule(ctx, d, rand.New(rand.NewPCG(2, uint64(i))))
	})
}

func (b *bench) ageCache(ctx context.Context, d *appsv1.Deployment, by time.Duration) error {
	cache, err := store.GetCache(ctx, b.kube, d)
	if err != nil {
		return err
	}
	identity := testbed.CPUIdentity(d.Namespace, d.Name)
	history := cache.History(identity)
	if known := len(history.Load(0)); known < historyDays*day*99/100 {
		return fmt.Errorf("the cold run cached %d minutes, want %d days", known, historyDays)
	}
	_, err = cache.Save(ctx, b.kube, map[string]demand.History{identity: testbed.AsCachedEarlier(history, by)}, time.Now().Add(-by))
	return err
}

func (b *bench) ageSchedule(ctx context.Context, d *appsv1.Deployment, random *rand.Rand) error {
	record, err := store.Get(ctx, b.kube, d)
	if err != nil {
		return err
	}
	newest, err := record.Schedule()
	if err != nil || newest == nil || len(newest.Replicas) == 0 {
		return fmt.Errorf("the cold run left no schedule with slots: %s", record.ScheduleText())
	}
	newest.Revision, newest.PlannedAt = 1000, newest.PlannedAt.Add(-plannerPeriod)
	text, err := newest.Marshal()
	if err != nil {
		return err
	}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	for _, runs := range revisionAges {
		line, err := earlierRevision(*newest, runs, random).Marshal()
		if err != nil {
			return err
		}
		fmt.Fprintf(writer, "%s\n", line)
	}
	if err := writer.Close(); err != nil {
		return err
	}
	record.Object.Data[scheduleKey], record.Object.BinaryData = string(text), map[string][]byte{"revisions.json.gz": packed.Bytes()}
	if got := len(record.Revisions()); got != 1+len(revisionAges) {
		return fmt.Errorf("only %d of the revisions that were made up can be read; has their format changed?", got)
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
