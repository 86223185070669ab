package main

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tidetable/tidetable/test/fleet/tsdb"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

// writeHistory writes a sample a minute for each pod over [start, end), in blocks of a week.
func writeHistory(dir string, fleet []*service, start, end minute) (samples int, err error) {
	for from := start; from < end; from += week {
		to := min(from+week, end)
		block := tsdb.NewBlock(filepath.Join(dir, fmt.Sprintf("%026d", from)), from.time(), to.time(), time.Minute)
		var group errgroup.Group
		group.SetLimit(runtime.GOMAXPROCS(0))
		for services := range slices.Chunk(fleet, perNamespace) {
			segment := block.NewSegment()
			group.Go(func() error {
				for _, s := range services {
					s.record(segment, from, to)
				}
				return segment.Close()
			})
		}
		if err := group.Wait(); err != nil {
			return 0, err
		}
		if err := block.Close(); err != nil {
			return 0, err
		}
	}
	for _, s := range fleet {
		samples += len(s.pods) * int(end-start)
	}
	return samples, nil
}

func (s *service) record(segment *tsdb.Segment, from, to minute) {
	series := make([]*tsdb.Series, len(s.pods))
	for now := from; now < to; now++ {
		rolledOut := s.advance(now)
		for i, p := range s.pods {
			if rolledOut || now == from {
				series[i] = segment.NewSeries(s.labels(p), now.time())
			}
			series[i].Append(p.seconds)
		}
	}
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
