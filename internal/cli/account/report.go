// Package account holds the commands that count what a fleet reserves: report looks back, and outlook ahead.
package account

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cli/kube"
	"github.com/tidetable/tidetable/internal/cli/money"
	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
)

// A fleetReport is all that report prints. Its JSON form is public.
type fleetReport struct {
	From  time.Time `json:"from"`
	To    time.Time `json:"to"`
	Items []*entry  `json:"items"`
	// Groups are the totals that --by asks for.
	Groups []*group `json:"groups,omitempty"`
	Total  figures  `json:"total"`

	by []string
}

// figures are those of one workload, or of all. The rival is what Tidetable replaced.
type figures struct {
	// Hours have usage data, and MissingHours do not. In ObservedHours of the first, Tidetable is the replay; in the rest, its rival is.
	Hours         float64 `json:"hours"`
	MissingHours  float64 `json:"missingHours"`
	ObservedHours float64 `json:"observedHours"`
	// OffHours are further ones, in which it was opted out or paused, or no applier ran.
	OffHours float64 `json:"offHours,omitempty"`
	// Comparison is of what Tidetable did, and WouldHave of observe mode. A workload that only observed has the second in both.
	score.Comparison
	WouldHave     *score.Comparison `json:"wouldHave,omitempty"`
	UsedCoreHours float64           `json:"usedCoreHours,omitempty"`
	UsedGiBHours  float64           `json:"usedGibHours,omitempty"`
	// AsleepHours are the part of Hours with no pods, and Placeholders the part of what Tidetable reserved that was not real pods.
	AsleepHours  float64        `json:"asleepHours,omitempty"`
	Placeholders score.Reserved `json:"placeholders,omitzero"`
	// These are fractions, and absent where no published forecast has been tested.
	ForecastError    *float64 `json:"forecastError,omitempty"`
	ForecastCoverage *float64 `json:"forecastCoverage,omitempty"`
	// GuardMet is the share of demand that met the guard, and is absent where none had a value.
	GuardMet *float64 `json:"guardMet,omitempty"`
	// StartedInTime is the same for a backlog.
	StartedInTime *float64 `json:"startedInTime,omitempty"`

	onlyObserved bool
}

type entry struct {
	Name string `json:"name"`
	// Replaced says what the rival is.
	Replaced string `json:"replaced,omitempty"`
	figures
	Advice string      `json:"advice,omitempty"`
	Error  string      `json:"error,omitempty"`
	Days   []score.Row `json:"days,omitempty"`

	tally     score.Tally
	namespace string
	labels    map[string]string
	ledger    score.Ledger
	zone      *time.Location
	from, to  time.Time
	// short is set where less was served than the workload's service level.
	short bool
}

// Report returns the command report.
func Report(env term.Env) *cobra.Command {
	var flags kube.Flags
	var output term.OutputFlag
	var prices score.Prices
	var last, pagePath string
	var by []string
	cmd := &cobra.Command{
		Use:   "report [NAME...]",
		Short: "Say whether the forecasts were right, and what was saved",
		Long: `Say whether the published forecasts were right, how well demand was served, and
what that saved. It reads the ledger that the planner keeps, and no Prometheus.

The saving is against a replay of what Tidetable replaced: the workload's HPA,
or its count at opt-in. In observe mode, Tidetable itself is the replay.`,
		Example: term.Examples(env, "What did last week save?", "report -A --core-hour-price 0.035",
			"Write a page for a month", "report -n shop --last 30d --report shop.html", "Each team and month, for a spreadsheet", "report -A --by label=team --by month -o csv"),
		RunE: func(cmd *cobra.Command, args []string) error {
			from, err := firstDay(env.Now(), last, by)
			if err = cmp.Or(err, checkGrouping(by)); err != nil {
				return err
			}
			in, err := flags.Inspect(cmd.Context(), env)
			if err != nil {
				return err
			}
			subjects, err := in.Subjects(cmd.Context(), args, (*inspect.Subject).Managed)
			if len(subjects) == 0 && err != nil {
				return err
			}
			s := readReport(cmd.Context(), in, subjects, from, prices, pagePath != "")
			s.group(by, prices)
			if output.Format == "csv" {
				return errors.Join(err, s.writeCSV(env.Out, prices), term.SaveAs(pagePath, s.writePage), s.failure())
			}
			if len(subjects) == 0 && !output.ForMachine() {
				in.SayNoneFound("opted-in workloads")
				return nil
			}
			return errors.Join(err, term.PrintResult(env.Out, output, s, s.text), term.SaveAs(pagePath, s.writePage), s.failure())
		},
		ValidArgsFunction: flags.CompleteNames,
	}
	flags.Register(cmd)
	flags.RegisterMany(cmd)
	output.Register(cmd, "csv")
	money.Register(cmd, &prices)
	cmd.Flags().StringVar(&last, "last", "", "how many `DAYS` to cover, by UTC date and with today among them (default 7d, or all with --by month)")
	cmd.Flags().StringSliceVar(&by, "by", nil, "add up by `namespace|label=KEY|month`; repeat it for each combination")
	cmd.Flags().StringVar(&pagePath, "report", "", "also write an HTML page to this `FILE`")
	return cmd
}

func firstDay(now time.Time, text string, by []string) (time.Time, error) {
	if text == "" && slices.Contains(by, byMonth) {
		// The oldest month would lack its first days.
		return time.Date(now.UTC().Year(), now.UTC().Month()-13, 1, 0, 0, 0, 0, time.UTC), nil
	}
	text = cmp.Or(text, "7d")
	span, err := calendar.ParseDuration(text)
	if err != nil || span < calendar.Day || span > score.KeptDays*calendar.Day || span%calendar.Day != 0 {
		return now, fmt.Errorf("--last %s: write whole days, from 1d to %dd", text, score.KeptDays)
	}
	return score.DaysBack(now, int(span/calendar.Day)), nil
}

func readReport(ctx context.Context, in *kube.Inspector, subjects []*inspect.Subject, from time.Time, prices score.Prices, charted bool) *fleetReport {
	s := &fleetReport{From: in.Env.Now().UTC().Truncate(time.Second), Items: make([]*entry, len(subjects))}
	kube.ForEach(subjects, func(i int, subject *inspect.Subject) {
		s.Items[i] = &entry{Name: subject.Key(), zone: subject.Zone(), namespace: subject.Namespace, labels: labels.Merge(subject.NamespaceMeta.Labels, subject.Object.GetLabels())}
		ledger, err := store.GetLedger(ctx, in.Client, subject.Ref)
		if err == nil {
			err = ledger.Damage
		}
		if err == nil && ledger.Format == 0 && !subject.Managed() {
			err = in.ErrNotOptedIn(subject)
		}
		if err != nil {
			s.Items[i].Error = err.Error()
			return
		}
		s.Items[i].fill(subject, ledger, from, prices)
		if !charted {
			s.Items[i].ledger = score.Ledger{}
		}
	})
	var days []score.Row
	for _, e := range s.Items {
		days = append(days, e.Days...)
		if len(e.Days) > 0 {
			s.From, s.To = calendar.Earlier(s.From, e.from), calendar.Later(s.To, e.to)
		}
	}
	s.To, s.Total = calendar.Later(s.From, s.To), figuresOf(days, prices)
	// What went unserved matters most, and then what costs most.
	slices.SortStableFunc(s.Items, func(a, b *entry) int {
		unserved := func(e *entry) float64 {
			if !e.short {
				return 0
			}
			return 1 - e.tally.Kept()
		}
		return cmp.Or(cmp.Compare(unserved(b), unserved(a)), cmp.Compare(prices.Of(b.Tidetable.Reserved), prices.Of(a.Tidetable.Reserved)),
			cmp.Compare(b.Tidetable.CoreHours, a.Tidetable.CoreHours))
	})
	return s
}

func (e *entry) fill(subject *inspect.Subject, ledger *store.StoredLedger, from time.Time, prices score.Prices) {
	e.ledger, e.Days, e.tally = ledger.Ledger, ledger.Rows(from), ledger.Total(from)
	e.from, e.to = calendar.Later(from, ledger.Since), ledger.Until
	e.figures = figuresOf(e.Days, prices)
	if e.onlyObserved {
		e.Comparison = *e.WouldHave
	}
	if ledger.Format > 0 {
		e.Replaced = ledger.Replaced.String()
	}
	e.short, e.Advice = e.tally.Kept() < subject.Policy.Settings.ServiceLevel, subject.Advice(e.tally, ledger.Slots)
}

// objective says in a sentence how the guard or the backlog was kept, and is empty where there is neither.
func (f figures) objective() string {
	switch {
	case f.GuardMet != nil:
		return money.Served(*f.GuardMet) + " of demand met the guard."
	case f.StartedInTime != nil:
		return money.Served(*f.StartedInTime) + " of work started in time."
	}
	return ""
}

func figuresOf(days []score.Row, prices score.Prices) figures {
	var t score.Tally
	var did, wouldHave score.Sides
	var missing float64
	for _, day := range days {
		active, observed := day.Split()
		t, did, wouldHave, missing = t.Plus(day.Tally), did.Plus(active), wouldHave.Plus(observed), missing+day.Missing
	}
	f := figures{
		Hours: t.Hours, MissingHours: missing, ObservedHours: t.Observed, OffHours: t.Off, Comparison: score.Compare(did.Replaced, did.Ours, prices),
		UsedCoreHours: t.UsedCoreHours, UsedGiBHours: t.UsedGiBHours, AsleepHours: t.Asleep, Placeholders: t.Placeholders,
	}
	if wouldHave != (score.Sides{}) {
		f.WouldHave = new(score.Compare(wouldHave.Replaced, wouldHave.Ours, prices))
	}
	f.onlyObserved = f.WouldHave != nil && did == score.Sides{}
	f.GuardMet, f.StartedInTime = t.Guard.Share(), t.Backlog.Share()
	if t.Forecast.Hours > 0 {
		f.ForecastError, f.ForecastCoverage = new(t.Forecast.WAPE()), new(t.Forecast.Coverage())
	}
	return f
}

// failure is set where a ledger could not be read, which leaves the total short.
func (s *fleetReport) failure() (err error) {
	for _, e := range s.Items {
		if e.Error != "" {
			err = errors.Join(err, fmt.Errorf("%s: %s", e.Name, e.Error))
		}
	}
	return err
}
