package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cli/kube"
	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/internal/core/tick"
	"github.com/tidetable/tidetable/schedule"
)

const (
	// prometheusTimeout is short, since whoever runs show may have been paged because Prometheus is down.
	prometheusTimeout = 4 * time.Second
	// pastPoints is how finely the chart's past is read.
	pastPoints = 240
	// shortCycleSlots is how many slots a chart spans where they are seconds long.
	shortCycleSlots = 144
)

// A view is all that show prints.
type view struct {
	inspect.Summary
	// Preview is the planned count at the time of --at. Terms are then of that time.
	Preview *inspect.Change `json:"preview,omitempty"`
	// Estimate is set where the preview goes past the schedule, and is forecast from history. NoEstimate says why that failed.
	Estimate   bool   `json:"estimate,omitempty"`
	NoEstimate string `json:"noEstimate,omitempty"`
	// HPAReason is what the workload's HPA says of the count.
	HPAReason string `json:"hpaReason,omitempty"`
	// Auto says what headroom an automatic target has, and why.
	Auto        string               `json:"auto,omitempty"`
	Guard       *schedule.Guard      `json:"guard,omitempty"`
	Terms       []inspect.Term       `json:"terms"`
	WhyNotMore  string               `json:"whyNotMore,omitempty"`
	WhyNotFewer string               `json:"whyNotFewer,omitempty"`
	Usage       []tick.UsageStatus   `json:"usage,omitempty"`
	UsageError  string               `json:"usageError,omitempty"`
	Windows     []inspect.Occurrence `json:"windows,omitempty"`
	Settings    []settings.Setting   `json:"settings,omitempty"`
	Timetable   []inspect.Change     `json:"timetable,omitempty"`

	subject *inspect.Subject
	flags   *kube.Flags
	// The chart runs from one time to another, and points at a third.
	from, to, at time.Time
	pasts        []inspect.Past
}

// Show returns the command show.
func Show(env term.Env) *cobra.Command {
	var flags kube.Flags
	var output term.OutputFlag
	var at, span, reportPath string
	cmd := &cobra.Command{
		Use:   "show NAME",
		Short: "Chart a workload, and explain its count term by term",
		Long: `Chart a workload's load, forecast and replicas, and explain its count term by
term: why it is what it is, and why it is not higher or lower.

The chart is in replicas: a load of 10 puts 10 replicas at their target. With
Prometheus out of reach, it shows the forecast and the plan alone.`,
		Example: term.Examples(env, "Why does web have this many?", "show web", "Preview a window", `show web --at "2027-11-26 09:00"`,
			"Write a page for the incident's record", "show web --span 2d --report web.html"),
		Args: kube.OneName,
		RunE: func(cmd *cobra.Command, args []string) error {
			in, s, err := flags.InspectOne(cmd.Context(), env, args)
			if err != nil {
				return err
			}
			v, err := newView(s, &flags, at, span)
			switch {
			case err != nil:
				return err
			case at == "":
				if err := readUsage(cmd.Context(), in, v); err != nil {
					v.UsageError = err.Error()
				}
			case v.at.Before(s.Now.Add(-time.Minute)):
				r, err := readPast(cmd.Context(), in, s, v.at, v.to.Sub(v.at))
				if err != nil {
					return err
				}
				return errors.Join(term.PrintResult(env.Out, output, r, r.text), term.SaveAs(reportPath, r.writeReport))
			default:
				v.preview(cmd.Context(), in)
			}
			return errors.Join(term.PrintResult(env.Out, output, v, v.text), term.SaveAs(reportPath, v.writeReport))
		},
		ValidArgsFunction: flags.CompleteOneName,
	}
	flags.Register(cmd)
	flags.RegisterConfig(cmd)
	output.Register(cmd)
	cmd.Flags().StringVar(&at, "at", "", "the plan at a later `TIME`, or the record of a past one, in the workload's zone: 18:00 (the next), 2027-11-26, both, or RFC 3339")
	cmd.Flags().StringVar(&span, "span", "", "the `DURATION` that the chart covers (default 24h, or less for a short cycle)")
	cmd.Flags().StringVar(&reportPath, "report", "", "also write an HTML page to this `FILE`")
	return cmd
}

func newView(s *inspect.Subject, flags *kube.Flags, at, spanText string) (*view, error) {
	span, err := chartSpan(s, spanText)
	if err != nil {
		return nil, err
	}
	v := &view{Summary: s.Summary(), Settings: s.Policy.Settings.Set, Auto: s.Auto(), Guard: s.Guarded().Guard, subject: s, flags: flags, at: s.Now.Truncate(time.Second)}
	if at != "" {
		if !s.Policy.Settings.Enabled {
			return nil, flags.ErrNotOptedIn(s)
		}
		v.at, err = previewTime(s, at)
		v.to = v.at.Add(span)
		return v, err
	}
	v.from, v.to = v.at.Add(-span/3), v.at.Add(span-span/3)
	v.Terms, v.Windows = s.Terms(), s.Windows(v.at)
	v.WhyNotMore, v.WhyNotFewer = s.WhyNot()
	if hpa := s.HPAs.First(); hpa != nil {
		v.HPAReason = hpa.Wish()
	}
	if s.Policy.Settings.Enabled {
		v.Timetable = slices.Collect(s.Timetable(v.at, v.to))
	}
	return v, nil
}

func (v *view) preview(ctx context.Context, in *kube.Inspector) {
	s := v.subject
	// A window starts early by the lookahead, which the preview is to show.
	v.from = slices.MaxFunc([]time.Time{s.Now.Truncate(time.Second), v.at.Add(-max(v.to.Sub(v.at)/24, 2*s.Policy.Lookahead()))}, time.Time.Compare)
	if !s.Reaches(v.to) {
		err := in.AddPods(ctx, []*inspect.Subject{s})
		if err == nil {
			s, err = in.Project(ctx, s, v.from, v.to)
		}
		v.subject, v.Estimate = s, err == nil
		if err != nil {
			v.NoEstimate = err.Error()
		}
	}
	v.Windows, v.Preview, v.Terms, v.Timetable = s.Windows(v.at), new(s.PlannedAt(v.at)), s.TermsAt(v.at), slices.Collect(s.Timetable(v.from, v.to))
}

func chartSpan(s *inspect.Subject, text string) (time.Duration, error) {
	switch {
	case text == "" && s.ShortCycle():
		return shortCycleSlots * s.Newest.Step.Duration, nil
	case text == "":
		return calendar.Day, nil
	}
	span, err := calendar.ParseDuration(text)
	if err != nil || span < time.Minute || span > 14*calendar.Day {
		return 0, fmt.Errorf("--span %s: write a duration from 1m to 14d", text)
	}
	return span, nil
}

func previewTime(s *inspect.Subject, text string) (time.Time, error) {
	at, err := calendar.ParseUpcoming(text, s.Now, s.Zone())
	switch {
	case err != nil:
		return at, fmt.Errorf("--at: %w", err)
	case text == s.Now.In(s.Zone()).Format(time.DateOnly):
		return s.Now.Truncate(time.Second), nil
	}
	return at, nil
}

// readUsage adds live usage and the chart's past, as far as Prometheus gives them in time.
func readUsage(ctx context.Context, in *kube.Inspector, v *view) error {
	s := v.subject
	cfg := in.Serving(in.Installs, s.Namespace).Config
	prometheus, err := in.Prometheus(cfg)
	if err != nil {
		return err
	}
	w := s.Workload
	if err = workload.AddPods(ctx, in.Client, w.Namespace, []*workload.Workload{w}); err != nil {
		return err
	}
	var queries []prom.Query
	for _, measure := range w.Measures(s.Policy.Settings) {
		err = cmp.Or(err, measure.Err)
		if measure.Err == nil {
			queries = append(queries, prom.NewQuery(w, measure))
		}
	}
	ctx, cancel := context.WithTimeout(ctx, prometheusTimeout)
	defer cancel()
	for i, reading := range prometheus.Live(ctx, queries) {
		err = cmp.Or(err, reading.Err)
		if reading.Err == nil {
			v.Usage = append(v.Usage, tick.StatusOf(s.Policy.Aim(s.Now, s.Status.Broke, liveUsage(s.Now, w, queries[i], reading, cfg.WarmUp))))
		}
	}
	if len(v.Usage) == 0 {
		return err
	}
	span := prom.Span{From: v.from, To: s.Now, Step: max((s.Now.Sub(v.from) / pastPoints).Truncate(time.Second), time.Second)}
	for i, past := range prometheus.History(ctx, queries, span) {
		err = cmp.Or(err, past.Err)
		if past.Err == nil {
			v.pasts = append(v.pasts, inspect.Past{Target: queries[i].Measure.Target, Amount: queries[i].Measure.Amount, History: past.History})
		}
	}
	return err
}

// liveUsage sums a reading up as the applier does.
func liveUsage(now time.Time, w *workload.Workload, query prom.Query, reading prom.Reading, warmUp time.Duration) load.Usage {
	observer, measured := load.Observer{WarmUp: warmUp, Doubles: w.Doubles}, load.Measured{Usage: query.Measure.Usage(), Reading: reading.Of(query, now)}
	return observer.Observe(now, 0, w.States(), 0, []load.Measured{measured}).Usage[0]
}
