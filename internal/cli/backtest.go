package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidetable/tidetable/internal/backtest"
	"github.com/tidetable/tidetable/internal/calendar"
	"github.com/tidetable/tidetable/internal/settings"
)

const (
	// assumedReplicas is how many replicas a file's high load fills where no capacity is given.
	assumedReplicas = 20
	// assumedLimit is a simulated pod's CPU limit over its request, for a file.
	assumedLimit = 1.25
)

type backtestFlags struct {
	files                    fileFlags
	set                      setFlag
	capacity                 float64
	last                     string
	output, timeline, report string
}

// A study is one workload's backtest. Its JSON form is public.
type study struct {
	Name    string `json:"name"`
	Targets string `json:"targets,omitempty"`
	// Notes say what was assumed or left out.
	Notes []string `json:"notes,omitempty"`
	// Error says why a Deployment among many has no result.
	Error string `json:"error,omitempty"`
	*backtest.Result

	scenario backtest.Scenario
}

func newBacktestCommand(env Env) *cobra.Command {
	var f backtestFlags
	cmd := &cobra.Command{
		Use:   "backtest FILE",
		Short: "Replay past load under Tidetable, an HPA and a fixed count",
		Long: `Replay past load against simulated pods, under Tidetable's own planning and
deciding code, the paper's method, an HPA and a fixed count. It says what each
costs, what it leaves unserved, and whether prediction helps.

FILE is a table of times and values, as for forecast. "-" is standard input.`,
		Example: fmt.Sprintf(`  %[1]s backtest cpu.csv --capacity 0.5 --set application-time-to-start=3m`, env.Program),
		RunE:    func(cmd *cobra.Command, args []string) error { return f.run(cmd, env, args) },
	}
	f.files.register(cmd)
	f.set.register(cmd)
	flags := cmd.Flags()
	flags.Float64Var(&f.capacity, "capacity", 0, "the `load` that fills one replica's request, in the file's unit (default: a twentieth of its high load)")
	flags.StringVar(&f.last, "last", "", "the `span` to score, at the end of the history (default 7d, or half of a shorter history)")
	flags.StringVarP(&f.output, "output", "o", "table", "the format: `table|json`")
	flags.StringVar(&f.timeline, "timeline", "", "write each policy's replicas every 15 s to this CSV `file`")
	flags.StringVar(&f.report, "report", "", "write a report with charts to this HTML `file`")
	return cmd
}

func (f *backtestFlags) run(cmd *cobra.Command, env Env, args []string) error {
	last, err := f.check(cmd)
	if err != nil {
		return err
	}
	if len(args) != 1 {
		return errors.New("backtest takes one history file")
	}
	s, err := f.fileStudy(env, args[0], last)
	if err != nil {
		return err
	}
	if err := s.run(cmd.Context(), env, s.Name); err != nil {
		return fmt.Errorf("%s: %w", s.Name, err)
	}
	return f.writeOne(env, s)
}

// check refuses bad flags before any long work, and returns the span to score.
func (f *backtestFlags) check(cmd *cobra.Command) (time.Duration, error) {
	if f.output != "table" && f.output != "json" {
		return 0, fmt.Errorf("--output is %q: use table or json", f.output)
	}
	if cmd.Flags().Changed("capacity") && (!(f.capacity > 0) || math.IsInf(f.capacity, 1)) {
		return 0, fmt.Errorf("--capacity is %v: give the load that fills one replica's request, above 0", f.capacity)
	}
	if f.last == "" {
		return 0, nil
	}
	last, err := calendar.ParseDuration(f.last)
	if err == nil {
		err = backtest.CheckLast(last)
	}
	if err != nil {
		return 0, fmt.Errorf("--last: %w", err)
	}
	return last, nil
}

// fileStudy takes what the flags leave open from the history before the scored span, which a policy could know.
func (f *backtestFlags) fileStudy(env Env, path string, last time.Duration) (*study, error) {
	s, err := f.set.settings()
	if err != nil {
		return nil, err
	}
	if len(s.Targets) > 1 {
		return nil, fmt.Errorf("--set targets: a file holds one measure, and this names %d; keep one", len(s.Targets))
	}
	samples, err := f.files.read(env, path, s.Zone)
	if err != nil {
		return nil, err
	}
	st := &study{Name: path}
	if path == "-" {
		st.Name = "standard input"
	}
	target := s.Targets[0]
	st.scenario = backtest.Scenario{Last: last, Measures: []backtest.Measure{{Name: target.Name, Samples: samples, Request: f.capacity}}}
	from, err := st.scenario.ScoredFrom()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", st.Name, err)
	}
	m := &st.scenario.Measures[0]
	high := m.HighLoad(from)
	if m.Request == 0 && target.Share > 0 {
		if high == 0 {
			return nil, fmt.Errorf("%s: there is no load before the scored span to size a replica by; give --capacity", st.Name)
		}
		m.Request, _ = strconv.ParseFloat(fmt.Sprintf("%.3g", high/assumedReplicas), 64)
		st.note("No --capacity was given, so a replica is taken to serve %g, and high load to fill %d.", m.Request, assumedReplicas)
	}
	amount, capacity := target.Size(m.Request)
	if high/amount > settings.MaxCount {
		return nil, fmt.Errorf("%s: a load of %.4g would need more than %d replicas; give --capacity in the file's unit",
			st.Name, high, settings.MaxCount)
	}
	if target.Name != settings.Memory {
		m.Limit = assumedLimit * capacity
	}
	if s.TimeToStart == settings.Auto {
		st.note("Pods are taken to start in %s. Give yours with --set application-time-to-start=3m.", backtest.Brief(s.Lookahead(0)))
	}
	st.scenario.Settings = s.OptedInWith(int32(math.Ceil(high / amount)))
	return st, nil
}

func (s *study) note(format string, args ...any) { //nolint:forbidigo // fmt's signature
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

func (s *study) run(ctx context.Context, env Env, label string) (err error) {
	s.Targets = backtest.TargetsText(s.scenario.Settings.Targets)
	s.Result, err = backtest.Run(ctx, s.scenario, backtestProgress(env.Err, env.Now, label))
	return err
}

// backtestProgress says nothing of a run that ends soon, and then a line every few seconds.
func backtestProgress(out io.Writer, now func() time.Time, label string) func(done, total int) {
	const every = 3 * time.Second
	shown := now()
	return func(done, total int) {
		if now().Sub(shown) >= every && done < total {
			shown = now()
			fmt.Fprintf(out, "replaying %s: %d%%\n", label, 100*done/total)
		}
	}
}
