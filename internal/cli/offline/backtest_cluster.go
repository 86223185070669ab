package offline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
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
	install := c.Install(ctx)
	reader := scenarioReader{
		flags: c.Flags, kube: c.Client, config: install.Config, overrides: f.set.pairs, last: last, now: env.Now(), named: len(names) > 0, installed: install.ConfigMap != nil,
	}
	if reader.prometheus, err = connectPrometheus(c, install.Config, f.set.pairs); err != nil {
		return err
	}
	if !reader.installed {
		// A Service that cannot be read is known by its name.
		_ = reader.config.FindPrometheus(ctx, c.Client, c.Namespace)
	}
	reader.rules = readSizeRules(ctx, env, c)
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
	var err error
	if s.today, err = s.present.AsToday(ctx); err != nil {
		return err
	}
	s.learnGuard()
	if f.output == "json" || f.timeline != "" {
		if err := s.run(ctx, progress); err != nil {
			return err
		}
		progress = nil
	}
	return reader.propose(ctx, s, f.prices, progress)
}

// runOnFleet keeps what is done when it is interrupted. It fails only if all did.
func (f *backtestFlags) runOnFleet(ctx context.Context, env term.Env, reader scenarioReader, workloads []*workload.Workload) error {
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
			s.dropReplayData(f.report != "")
			if ctx.Err() == nil {
				studies[i] = s
			}
			return nil
		})
	}
	_ = group.Wait()
	all := fleet{slices.DeleteFunc(studies, func(s *study) bool { return s == nil }), f.prices}
	if f.output != "json" {
		all.putShortFirst()
	}
	errs := []error{ctx.Err(), term.SaveAs(f.report, func(out io.Writer) error { return all.page().Write(out) })}
	switch f.output {
	case "json":
		errs = append(errs, term.WriteJSON(env.Out, all.studies))
	case "patch":
		errs = append(errs, writePlans(env, all.studies...))
	default:
		fmt.Fprint(env.Out, term.Printable(all.text(reader.flags.InSameCluster(string(env.Program)+" backtest KIND/NAME -n NAMESPACE"))))
	}
	var failures []string
	for _, s := range all.studies {
		if s.Error != "" {
			failures = append(failures, s.Name+": "+s.Error)
		}
	}
	fmt.Fprint(env.Err, term.Printable(term.Listed("Skipped", failures)))
	if len(failures) == len(workloads) {
		errs = append(errs, errors.New("no workload could be replayed"))
	}
	return errors.Join(errs...)
}

// dropReplayData frees what a fleet's output does not show.
func (s *study) dropReplayData(charted bool) {
	s.scenario.Measures, s.scenario.Guarded.Points, s.present, s.read = nil, nil, backtest.Scenario{}, nil
	if s.Proposal == nil {
		return
	}
	s.Proposal.scenario = backtest.Scenario{}
	for _, r := range []*backtest.Result{s.Result, s.today, s.Proposal.replay} {
		if r == nil {
			continue
		}
		r.Plans, r.Expected, r.Upper = nil, nil, nil
		if !charted || r == s.Result {
			r.Demand = nil
			for i := range r.Outcomes {
				r.Outcomes[i].Replay = backtest.Replay{}
			}
		}
	}
}
