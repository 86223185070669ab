package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/score"
)

// storeLedger makes up one as full as after months, with 50 changes of the count a day.
func (b *bench) storeLedger(ctx context.Context, d *appsv1.Deployment, history load.History, random *rand.Rand) error {
	ledger, err := store.GetLedger(ctx, b.kube, workload.RefOf(d))
	if err != nil {
		return err
	}
	until := time.Now().Add(-plannerPeriod).UTC().Truncate(score.SlotStep)
	l := score.Ledger{Format: score.Format, Since: score.DaysBack(until, score.KeptDays), Until: until, Start: until.Add(-time.Duration(score.KeptSlots) * score.SlotStep)}
	service := func() score.Service {
		return score.Service{Reserved: score.Size{Cores: 0.3, GiB: 0.7}.For(100 * random.Float64()), Demand: 50 * random.Float64(), Unserved: random.Float64()}
	}
	for day := range score.KeptDays {
		l.Days = append(l.Days, score.Day{Date: l.Since.AddDate(0, 0, day), Tally: score.Tally{
			Hours: 24, Ours: service(), Replaced: service(), UsedCoreHours: random.Float64(),
			Forecast: score.Misses{Hours: 24, Held: 24 * random.Float64(), Trusted: 24, Load: 50 * random.Float64(), Error: random.Float64()},
		}})
	}
	for i := range score.KeptSlots {
		at := l.Start.Add(time.Duration(i) * score.SlotStep)
		point := history.At(at)
		near := func() float32 { return float32(int(point.Total*(900+200*random.Float64()))) / 100 }
		l.Slots = append(l.Slots, score.Slot{Known: true, Peak: near(), Pods: point.Pods, Replayed: point.Pods, Expected: near(), Upper: near(), Planned: point.Pods})
		if i%6 == 0 {
			l.Changes = append(l.Changes, score.Change{At: at, From: random.Int32N(20), Replicas: random.Int32N(20), Reason: decide.Scheduled, Planned: 4, Live: 3})
		}
	}
	ledger.Ledger = l
	_, err = ledger.Save(ctx, b.kube, until)
	return err
}

// ask times the commands that read the whole fleet. The outlook is for a day that has to be forecast.
func (b *bench) ask(ctx context.Context) error {
	far := time.Now().AddDate(0, 2, 0).Format(time.DateOnly)
	for _, args := range [][]string{{"report", "--last=90d"}, {"outlook", "--at=" + far, "--config=" + b.rig.ConfigFile()}} {
		cmd, err := b.rig.Command(ctx, append(args, "-A", "-o", "json")...)
		if err != nil {
			return err
		}
		began := time.Now()
		cmd.Stderr = os.Stderr
		out, err := cmd.Output()
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		took := time.Since(began)
		type item struct {
			Hours    float64
			Estimate bool
		}
		var answer struct{ Items []item }
		if err := json.Unmarshal(out, &answer); err != nil {
			return err
		}
		whole := len(slices.DeleteFunc(answer.Items, func(i item) bool { return i.Hours == 0 && !i.Estimate }))
		if whole < b.count*9/10 {
			return fmt.Errorf("%s has figures for only %d Deployments", args[0], whole)
		}
		fmt.Printf("%s -A: %.1f s, with figures for %d\n", args[0], took.Seconds(), whole)
	}
	return nil
}
