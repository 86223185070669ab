package offline

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/planner/forecast"
	"github.com/tidetable/tidetable/schedule"
)

// Forecast returns the command forecast.
func Forecast(env term.Env) *cobra.Command {
	var (
		files  fileFlags
		set    setFlag
		output string
	)
	cmd := &cobra.Command{
		Use:   "forecast FILE",
		Short: "Forecast the load in a history file",
		Long: `Forecast the load in a history file, from the step after its last sample.

FILE is a table of times and values, as Grafana, Excel or pandas saves it, or
JSON from Prometheus, Datadog, a cloud's monitoring or the like. "-" is standard
input. Timestamps with no zone are read in the time-zone setting.`,
		Example: fmt.Sprintf(`  %[1]s forecast cpu.csv
  %[1]s forecast pods.csv --combine sum --set time-zone=Europe/Berlin --set horizon=24h -o csv`, env.Program),
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf(`forecast takes one history file, or "-" for standard input, and got %d`, len(args))
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			write, ok := forecastWriters[output]
			if !ok {
				return fmt.Errorf("--output is %q: use table, csv or json", output)
			}
			s, err := set.settings(env)
			if err = cmp.Or(err, set.only("a forecast", forecastKeys...)); err != nil {
				return err
			}
			history, err := files.read(env, args[0], s.Zone)
			if err != nil {
				return err
			}
			cutoff := history[len(history)-1].Time.Add(-s.History)
			history = slices.DeleteFunc(history, func(sample forecast.Sample) bool { return sample.Time.Before(cutoff) })
			fitted, err := forecast.Fit(history, s.ForecastOptions())
			if err != nil {
				return fmt.Errorf("forecast %s: %w", args[0], err)
			}
			out := bufio.NewWriter(env.Out)
			if err := write(newForecastReport(history, fitted, s.Zone), out); err != nil {
				return err
			}
			return out.Flush()
		},
	}
	files.register(cmd)
	set.register(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "table", "the format: `table|csv|json`")
	return cmd
}

var forecastKeys = []string{"time-zone", "history", "horizon", "step", "seasonalities", "model", "coverage", "holidays", "windows", "ignore"}

var forecastWriters = map[string]func(forecastReport, io.Writer) error{
	"table": forecastReport.writeTable,
	"csv":   forecastReport.writeCSV,
	"json":  func(r forecastReport, out io.Writer) error { return term.WriteJSON(out, r) },
}

// A forecastReport is what the command prints. Its JSON form is public.
type forecastReport struct {
	History struct {
		From    time.Time `json:"from"`
		To      time.Time `json:"to"`
		Samples int       `json:"samples"`
	} `json:"history"`
	Model      string   `json:"model"`
	Cycles     []string `json:"cycles"`
	Step       string   `json:"step"`
	Validation struct {
		MAPE     float64 `json:"mape"`
		WAPE     float64 `json:"wape"`
		Coverage float64 `json:"coverage"`
	} `json:"validation"`
	Slots []forecastSlot `json:"slots"`

	zone *time.Location
}

type forecastSlot struct {
	Timestamp time.Time `json:"timestamp"`
	Expected  float64   `json:"expected"`
	Lower     float64   `json:"lower"`
	Upper     float64   `json:"upper"`
}

func newForecastReport(history []forecast.Sample, f forecast.Forecast, zone *time.Location) forecastReport {
	r := forecastReport{Model: f.Model, Cycles: []string{}, Step: schedule.Duration{Duration: f.Step}.String(), zone: zone}
	r.History.From, r.History.To, r.History.Samples = history[0].Time, history[len(history)-1].Time, len(history)
	r.Validation.MAPE, r.Validation.WAPE, r.Validation.Coverage = f.Validation.MAPE, f.Validation.WAPE, f.Validation.Coverage
	for _, cycle := range f.Cycles {
		r.Cycles = append(r.Cycles, schedule.Duration{Duration: cycle}.String())
	}
	for i, expected := range f.Expected {
		r.Slots = append(r.Slots, forecastSlot{f.Start.Add(time.Duration(i) * f.Step).UTC(), expected, f.Lower[i], f.Upper[i]})
	}
	return r
}

func (r forecastReport) writeCSV(out io.Writer) error {
	fmt.Fprintln(out, "timestamp,expected,lower,upper")
	for _, slot := range r.Slots {
		fmt.Fprintf(out, "%s,%.10g,%.10g,%.10g\n", slot.Timestamp.Format(time.RFC3339), slot.Expected, slot.Lower, slot.Upper)
	}
	return nil
}

// writeTable puts the summary last, where it stays on the screen.
func (r forecastReport) writeTable(out io.Writer) error {
	layout := "Mon 2006-01-02 15:04"
	if strings.HasSuffix(r.Step, "s") {
		layout += ":05"
	}
	local := func(at time.Time) string { return at.In(r.zone).Format(layout) }
	var peak forecastSlot
	for i, slot := range r.Slots {
		if i == 0 || slot.Expected > peak.Expected {
			peak = slot
		}
	}
	// The peak gets four digits, and the other rows as many decimals as it has.
	decimals := 0
	if peak.Upper > 0 {
		decimals = min(9, max(0, 3-int(math.Floor(math.Log10(peak.Upper)))))
	}
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "TIME (%s)\tEXPECTED\tLOWER\tUPPER\n", r.zone)
	for _, slot := range r.Slots {
		fmt.Fprintf(table, "%s\t%.*f\t%.*f\t%.*f\n", local(slot.Timestamp), decimals, slot.Expected, decimals, slot.Lower, decimals, slot.Upper)
	}
	cycles := "no cycle"
	if len(r.Cycles) > 0 {
		cycles = "cycles of " + strings.Join(r.Cycles, ", ")
	}
	fmt.Fprintf(table, "\nHistory:\t%d samples, %s to %s\n", r.History.Samples, local(r.History.From), local(r.History.To))
	fmt.Fprintf(table, "Model:\t%s, with %s\n", r.Model, cycles)
	if v := r.Validation; v.Coverage > 0 || v.WAPE > 0 {
		fmt.Fprintf(table, "Validation:\tWAPE %.1f%%, MAPE %.1f%%, upper bound held %.1f%% of the time\n", 100*v.WAPE, 100*v.MAPE, 100*v.Coverage)
	} else {
		fmt.Fprintln(table, "Validation:\tnone, the history is too short")
	}
	fmt.Fprintf(table, "Peak:\t%.*f on %s\n", decimals, peak.Expected, local(peak.Timestamp))
	return table.Flush()
}
