package offline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/core/guard"
	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/internal/core/simulate/backtest"
	"github.com/tidetable/tidetable/internal/historyfile"
	"github.com/tidetable/tidetable/planner/forecast"
)

const (
	// assumedReplicas is how many replicas a file's high load fills where no capacity is given.
	assumedReplicas = 20
	// assumedLimit is a simulated pod's CPU limit over its request, for a file.
	assumedLimit = 1.25
)

func (f *backtestFlags) runOnFile(ctx context.Context, env term.Env, path string, last time.Duration) error {
	input, err := os.Stat(path)
	if err != nil && path != "-" {
		return fmt.Errorf("%w; name a history file, or a workload as deployment/NAME", err)
	}
	for _, output := range []string{f.timeline, f.report} {
		if existing, err := os.Stat(output); err == nil && os.SameFile(input, existing) {
			return fmt.Errorf("writing %s would overwrite the history; name another file", output)
		}
	}
	s, err := f.fileStudy(env, path, last)
	if err != nil {
		return err
	}
	if err := s.run(ctx, newProgress(env.Err, env.Now, s.Name, 1).of(0)); err != nil {
		return fmt.Errorf("%s: %w", s.Name, err)
	}
	s.learnGuard()
	if f.prices.Given() {
		s.Proposal = &proposal{scenario: s.scenario, pod: s.pod, replay: s.Result}
		s.Proposal.weigh(s.Outcome(s.Today).Figures, s.pod, f.prices)
	}
	return f.writeOne(env, s)
}

// fileStudy takes what the flags leave open from the history before the scored span, which a policy could know.
func (f *backtestFlags) fileStudy(env term.Env, path string, last time.Duration) (*study, error) {
	s, err := f.set.settings(env)
	if err != nil {
		return nil, err
	}
	for _, key := range []string{"container", "requests", "min-requests", "max-requests", "node-time-to-start"} {
		if s.SourceOf(key) != "" {
			return nil, fmt.Errorf("--set %s has no use for the backtest of a file; remove it", key)
		}
	}
	if len(s.Targets) > 1 {
		return nil, fmt.Errorf("--set targets: a file holds one measure, and this names %d; keep one", len(s.Targets))
	}
	samples, guarded, err := f.readFile(env, path, s)
	if err != nil {
		return nil, err
	}
	st := &study{Name: path}
	if path == "-" {
		st.Name = "standard input"
	}
	target := s.Targets[0]
	st.scenario = backtest.Scenario{Last: last, Guarded: guarded, Measures: []backtest.Measure{{Name: target.Name, Samples: samples, Request: f.capacity}}}
	from, err := st.scenario.ScoredFrom()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", st.Name, err)
	}
	m := &st.scenario.Measures[0]
	high := m.HighLoad(from)
	m.Request = cmp.Or(m.Request, target.Capacity)
	if m.Request == 0 && (target.Share > 0 || target.Auto) {
		if high == 0 {
			return nil, fmt.Errorf("%s: there is no load before the scored span to size a replica by; give --capacity", st.Name)
		}
		m.Request, _ = strconv.ParseFloat(fmt.Sprintf("%.3g", high/assumedReplicas), 64)
		st.note("No --capacity was given, so a replica is taken to serve %g, and high load to fill %d.", m.Request, assumedReplicas)
	}
	if f.prices.Given() {
		if target.Name != settings.CPU || f.capacity == 0 || f.prices.GiBHour > 0 {
			return nil, errors.New("a file can be priced only as CPU in cores; give --capacity as a pod's request, and --core-hour-price alone")
		}
		st.pod = score.Size{Cores: f.capacity}
	}
	st.scenario.Settings = s
	s = st.scenario.WithCapacity(s)
	amount, capacity := s.Targets[0].Size(m.Request)
	if high/amount > settings.MaxCount {
		return nil, fmt.Errorf("%s: a load of %.4g would need more than %d replicas; give --capacity in the file's unit",
			st.Name, high, settings.MaxCount)
	}
	if target.Name != settings.Memory && !s.LearnsCapacity() {
		m.Limit = assumedLimit * capacity
	}
	if s.TimeToStart == settings.Auto {
		st.assumeTimeToStart()
	}
	if interval := m.Interval(); interval > 2*time.Minute {
		st.note("Samples are %s apart, which hides shorter bursts and blurs when a rise begins. A sample a minute gives a truer verdict.", calendar.Brief(interval))
	}
	st.scenario.Settings = s.OptedInWith(int32(math.Ceil(high / amount)))
	return st, nil
}

// readFile returns the load and, with a guard, that one's history.
func (f *backtestFlags) readFile(env term.Env, path string, s settings.Settings) ([]forecast.Sample, guard.History, error) {
	file, err := openHistory(env, path)
	if err != nil {
		return nil, guard.History{}, err
	}
	options := f.files.options
	options.Location = s.Zone
	if s.Guard.Query == "" {
		history, err := file.read(env, options)
		return possible(env, history.Samples), guard.History{}, err
	}
	names := []string{s.Targets[0].Name, s.Guard.Query, "replicas"}
	var columns [3]historyfile.History
	for i, name := range names {
		if i > 0 || len(options.Columns) == 0 {
			options.Columns = []string{name}
		}
		if columns[i], err = file.read(env, options); err != nil {
			return nil, guard.History{}, fmt.Errorf("a guard needs the columns %s: %w", strings.Join(names, ", "), err)
		}
	}
	columns[0].Samples = possible(env, columns[0].Samples)
	at := func(h historyfile.History, t time.Time) float64 {
		if i := forecast.IndexAt(h.Samples, t); i < len(h.Samples) && h.Samples[i].Time.Equal(t) {
			return h.Samples[i].Value
		}
		return math.NaN()
	}
	var h guard.History
	for _, sample := range columns[0].Samples {
		if pods := at(columns[2], sample.Time); pods > 0 {
			h.Points = append(h.Points, guard.Point{At: sample.Time, Total: sample.Value, Pods: pods, Value: at(columns[1], sample.Time)})
		}
	}
	if len(columns[0].Samples) > 1 {
		h.Step = backtest.Measure{Samples: columns[0].Samples}.Interval()
	}
	return columns[0].Samples, h.Settled(0), nil
}
