package offline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/simulate/backtest"
	"github.com/tidetable/tidetable/internal/draw/chart"
	"github.com/tidetable/tidetable/internal/draw/report"
)

var fleetHeader = []string{"Workload", "Verdict", "Pod-hours (today)", "Unserved (today)"}

// runOnCluster replays the named workloads, or with no names those that -n, -A and -l pick.
func (f *backtestFlags) runOnCluster(ctx context.Context, env term.Env, names []string, last time.Duration) error {
	c, err := f.cluster.Connect()
	if err != nil {
		return err
	}
	workloads, listErr := c.Workloads(ctx, names)
	if len(workloads) == 0 {
		return cmp.Or(listErr, errors.New("no workload was found; check -n and -l, or try -A"))
	}
	reader := scenarioReader{kube: c.Client, overrides: f.set.pairs, last: last, now: env.Now()}
	if reader.config, _, err = c.InstallConfig(ctx); err != nil {
		return err
	}
	if reader.config.Prometheus.URL == "" {
		return errors.New("no install names a Prometheus; give --prometheus-url, such as http://prometheus-operated.monitoring.svc:9090")
	}
	if _, err := settings.Parse(nil, reader.config.Install()).Override(f.set.pairs); err != nil {
		return err
	}
	if reader.prometheus, err = c.Prometheus(reader.config); err != nil {
		return err
	}
	if len(names) != 1 {
		return errors.Join(listErr, f.runOnFleet(ctx, env, reader, workloads))
	}
	s := &study{Name: workloads[0].String()}
	if err := reader.replay(ctx, env, workloads[0], s, s.Name); err != nil {
		return fmt.Errorf("%s: %w", s.Name, err)
	}
	return f.writeOne(env, s)
}

func (r scenarioReader) replay(ctx context.Context, env term.Env, w *workload.Workload, s *study, label string) error {
	if err := r.read(ctx, w, s); err != nil {
		return err
	}
	return s.run(ctx, env, label)
}

// runOnFleet prints each row as it is done, and keeps what is done when it is interrupted. It fails only if all did.
func (f *backtestFlags) runOnFleet(ctx context.Context, env term.Env, reader scenarioReader, workloads []*workload.Workload) error {
	width := len(fleetHeader[0])
	for i := range workloads {
		width = max(width, len(workloads[i].String()))
	}
	table := io.Discard
	if f.output == "table" {
		table = env.Out
	}
	format := func(row []string) string {
		return strings.TrimSpace(fmt.Sprintf("%-*s  %-9s  %17s  %17s", width, row[0], row[1], row[2], row[3])) + "\n"
	}
	fmt.Fprint(table, strings.ToUpper(format(fleetHeader)))
	studies, failures := []*study{}, []string{}
	for i := range workloads {
		s := &study{Name: workloads[i].String()}
		err := reader.replay(ctx, env, workloads[i], s, fmt.Sprintf("%s (%d of %d)", s.Name, i+1, len(workloads)))
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			s.Error, failures = err.Error(), append(failures, term.Fill("- ", s.Name+": "+err.Error()))
		} else {
			s.Plans, s.Expected, s.Upper = nil, nil, nil
		}
		s.scenario.Measures, studies = nil, append(studies, s)
		fmt.Fprint(table, format(s.fleetRow()))
	}
	if len(failures) > 0 {
		fmt.Fprint(env.Err, "\nSkipped:\n", strings.Join(failures, ""))
	}
	errs := []error{ctx.Err(), term.SaveAs(f.report, func(out io.Writer) error { return fleetPage(studies).Write(out) })}
	if f.output == "json" {
		errs = append(errs, term.WriteJSON(env.Out, studies))
	}
	if len(failures) == len(workloads) {
		errs = append(errs, errors.New("no workload could be replayed"))
	} else {
		fmt.Fprintf(table, "\nFor one in full: %s backtest KIND/NAME -n NAMESPACE\n", env.Program)
	}
	return errors.Join(errs...)
}

func (s *study) fleetRow() []string {
	if s.Result == nil {
		return []string{s.Name, "Skipped", "", ""}
	}
	ours, today := s.Outcome(backtest.Tidetable), s.Outcome(s.Today)
	return []string{
		s.Name, string(s.Verdict.Finding),
		fmt.Sprintf("%s (%s)", backtest.Amount(ours.PodHours), backtest.Amount(today.PodHours)),
		fmt.Sprintf("%s (%s)", backtest.Percent(ours.Unserved), backtest.Percent(today.Unserved)),
	}
}

func fleetPage(studies []*study) report.Page {
	overview := &report.Table{Header: fleetHeader}
	sections := []report.Section{{Table: overview, Paragraphs: []string{"Tidetable's figures, and in brackets those of how each is scaled today."}}}
	for _, s := range studies {
		overview.Rows = append(overview.Rows, s.fleetRow())
		if s.Result == nil {
			sections = append(sections, report.Section{Heading: s.Name, Callout: "Skipped: " + s.Error})
			continue
		}
		section, panels := s.verdictSection(), s.panels(s.From, s.To, backtest.HPA, backtest.Tidetable)
		section.Heading, section.Paragraphs, section.Items = s.Name, append([]string{s.summary()}, s.Notes...), s.adviceItems()
		section.Figure = &chart.Figure{Rows: [][]chart.Panel{{panels[0]}, {panels[1]}}, RowHeight: 130}
		section.Description = "Demand and Ready pods under the HPA and under Tidetable."
		sections = append(sections, section)
	}
	return report.Page{Title: fmt.Sprintf("Backtest of %d workloads", len(studies)), Sections: append(sections, backtestMethod)}
}
