package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"golang.org/x/sync/errgroup"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

// writeHistory writes a sample a minute for each pod over [start, end), in blocks of a week.
func writeHistory(dir string, fleet []*service, start, end minute) (samples int, err error) {
	for from := start; from < end; from += week {
		b := newBlock(dir, from, min(from+week, end))
		var group errgroup.Group
		group.SetLimit(runtime.GOMAXPROCS(0))
		for _, s := range fleet {
			group.Go(func() error { return s.record(b) })
		}
		if err := group.Wait(); err != nil {
			return 0, err
		}
		if err := b.write(); err != nil {
			return 0, err
		}
	}
	for _, s := range fleet {
		samples += len(s.pods) * int(end-start)
	}
	return samples, nil
}

func (s *service) record(b *block) (err error) {
	var all []*series
	for now := b.from; now < b.to; now++ {
		if rolledOut := s.advance(now); rolledOut || now == b.from {
			for _, p := range s.pods {
				all = append(all, &series{labels: labels.FromMap(s.labels(p)), start: now})
			}
		}
		for i, live := range all[len(all)-len(s.pods):] {
			live.values = append(live.values, s.pods[i].seconds)
		}
	}
	for _, one := range all {
		err = errors.Join(err, b.add(one))
	}
	return err
}

// feed carries the history on, a sample a minute, until the context ends.
func feed(ctx context.Context, rig *testbed.Rig, fleet []*service, from minute) error {
	for now := from; ; now++ {
		if sleepUntil(ctx, now.time()) != nil {
			return nil
		}
		var samples []testbed.Sample
		for _, s := range fleet {
			s.advance(now)
			for _, p := range s.pods {
				samples = append(samples, testbed.Sample{Labels: s.labels(p), Value: p.seconds})
			}
		}
		if err := rig.Write(cpuMetric, now.time(), samples); err != nil {
			return fmt.Errorf("feed live usage: %w", err)
		}
	}
}

func sleepUntil(ctx context.Context, t time.Time) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(time.Until(t)):
		return nil
	}
}
