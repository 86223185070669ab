package offline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/simulate/backtest"
)

// runOnCluster replays the named workloads, or with no names those that -n, -A and -l pick.
func (f *backtestFlags) runOnCluster(ctx context.Context, env term.Env, names []string, last time.Duration) error {
	c, err := f.cluster.Connect()
	if err != nil {
		return err
	}
	workloads, listErr := c.Workloads(ctx, names)
	if len(workloads) == 0 {
		return cmp.Or(listErr, errNoWorkload)
	}
	reader := scenarioReader{kube: c.Client, overrides: f.set.pairs, last: last, now: env.Now()}
	if reader.config, reader.prometheus, err = connectPrometheus(ctx, c, f.set.pairs); err != nil {
		return err
	}
	if len(names) != 1 {
		return errors.Join(listErr, f.runOnFleet(ctx, env, reader, workloads))
	}
	s := &study{Name: workloads[0].String()}
	if err := f.replay(ctx, reader, workloads[0], s, newProgress(env.Err, env.Now, s.Name, 1).of(0)); err != nil {
		return fmt.Errorf("%s: %w", s.Name, err)
	}
	return f.writeOne(env, s)
}

func (f *backtestFlags) replay(ctx context.Context, reader scenarioReader, w *workload.Workload, s *study, progress func(done, total int)) error {
	if err := reader.read(ctx, w, s); err != nil {
		return err
	}
	return s.run(ctx, f.prices, progress)
}

// runOnFleet keeps what is done when it is interrupted. It fails only if all did.
func (f *backtestFlags) runOnFleet(ctx context.Context, env term.Env, reader scenarioReader, workloads []*workload.Workload) error {
	reader.brief = f.output != "json"
	studies, progress := make([]*study, len(workloads)), newProgress(env.Err, env.Now, term.Counted(len(workloads), "workload"), len(workloads))
	var group errgroup.Group
	// One more than the cores keeps them busy while another waits for Prometheus.
	group.SetLimit(runtime.GOMAXPROCS(0) + 1)
	for i, w := range workloads {
		group.Go(func() error {
			s := &study{Name: w.String()}
			err := f.replay(ctx, reader, w, s, progress.of(i))
			progress.of(i)(1, 1)
			if err != nil {
				s.Error, s.Result, s.Proposal = err.Error(), nil, nil
			}
			s.slim(f.report != "")
			if ctx.Err() == nil {
				studies[i] = s
			}
			return nil
		})
	}
	_ = group.Wait()
	all := fleet{slices.DeleteFunc(studies, func(s *study) bool { return s == nil }), f.prices}
	errs := []error{ctx.Err(), term.SaveAs(f.report, func(out io.Writer) error { return all.page().Write(out) })}
	if f.output == "json" {
		errs = append(errs, term.WriteJSON(env.Out, all.studies))
	} else {
		fmt.Fprint(env.Out, term.Printable(all.text(env.Program)))
	}
	var failures []string
	for _, s := range all.studies {
		if s.Error != "" {
			failures = append(failures, term.Fill("- ", s.Name+": "+s.Error))
		}
	}
	if len(failures) > 0 {
		fmt.Fprint(env.Err, "\nSkipped:\n", term.Printable(strings.Join(failures, "")))
	}
	if len(failures) == len(workloads) {
		errs = append(errs, errors.New("no workload could be replayed"))
	}
	return errors.Join(errs...)
}

// slim frees what a fleet's output does not show.
func (s *study) slim(charted bool) {
	s.scenario.Measures, s.present = nil, nil
	if s.Result == nil {
		return
	}
	s.Plans, s.Expected, s.Upper = nil, nil, nil
	for i, outcome := range s.Outcomes {
		if !charted || outcome.Policy != s.Today {
			s.Outcomes[i].Replay = backtest.Replay{}
		}
	}
	if !charted {
		s.Demand, s.Proposed.Replay = nil, backtest.Replay{}
	}
}
