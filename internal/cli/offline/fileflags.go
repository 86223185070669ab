package offline

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/historyfile"
	"github.com/tidetable/tidetable/planner/forecast"
)

// fileFlags settle what a history file leaves open.
type fileFlags struct {
	options historyfile.Options
	// own also holds those that a command adds before register.
	own pflag.FlagSet
}

func (f *fileFlags) register(cmd *cobra.Command) {
	flags, o := &f.own, &f.options
	flags.StringArrayVar(&o.Columns, "column", nil, "the file's column or series of values, by `name` or number; repeat it with --combine")
	flags.StringVar(&o.Series, "series", "", "take only the file's columns, series or rows whose label contains this `text`")
	flags.StringVar(&o.Combine, "combine", "", "take the `sum|mean|max` of the file's columns, series or rows for one time")
	flags.StringVar(&o.TimeColumn, "time-column", "", "the file's column of times, by `name` or number")
	flags.StringVar(&o.DateOrder, "date-order", "", "the order of day, month and year in the file: `dmy|mdy|ymd`")
	flags.StringVar(&o.Decimal, "decimal", "", "the decimal mark in the file: `point|comma`")
	flags.StringVar(&o.Start, "start", "", "the `timestamp` that the file's offsets count from")
	flags.DurationVar(&o.TimeUnit, "time-unit", 0, "the length of one unit of the file's offsets (default 1s)")
	cmd.Flags().AddFlagSet(flags)
}

// refuse returns an error if any was given, as a workload has no use for them.
func (f *fileFlags) refuse() (err error) {
	f.own.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			err = fmt.Errorf("--%s is for a file; remove it, as a workload is read from the cluster", flag.Name)
		}
	})
	return err
}

// read returns all the samples in a file, or in standard input for "-". The zone is for timestamps that name none.
func (f *fileFlags) read(env term.Env, path string, zone *time.Location) ([]forecast.Sample, error) {
	file, err := openHistory(env, path)
	if err != nil {
		return nil, err
	}
	options := f.options
	options.Location = zone
	history, err := file.read(env, options)
	return possible(env, history.Samples), err
}

// possible leaves out of a file's load what the planner would, and says so.
func possible(env term.Env, samples []forecast.Sample) []forecast.Sample {
	from := forecast.Impossible(slices.Values(samples))
	impossible := func(s forecast.Sample) bool { return s.Value >= from }
	i := slices.IndexFunc(samples, impossible)
	if i < 0 {
		return samples
	}
	first := samples[i]
	kept := slices.DeleteFunc(samples, impossible)
	fmt.Fprintf(env.Err, "note: left a gap for %s, over a thousand times any other: the first is %g at %s\n",
		term.Counted(len(samples)-len(kept), "impossible sample"), first.Value, first.Time.Format(time.RFC3339))
	return kept
}

// A historyText can be read more than once, even from standard input.
type historyText struct {
	name string
	text historyfile.Text
	told map[string]bool
}

func openHistory(env term.Env, path string) (file historyText, err error) {
	source := env.In
	file = historyText{name: "standard input", told: map[string]bool{}}
	if path != "-" {
		opened, err := os.Open(path)
		if err != nil {
			return file, err
		}
		defer opened.Close()
		source, file.name = opened, path
	}
	if file.text, err = historyfile.Load(source); err != nil {
		return file, fmt.Errorf("%s: %w", file.name, err)
	}
	return file, nil
}

func (file historyText) read(env term.Env, options historyfile.Options) (historyfile.History, error) {
	history, err := file.text.Read(options)
	if err != nil {
		return history, fmt.Errorf("%s: %w", file.name, err)
	}
	for _, note := range history.Notes {
		if !file.told[note] {
			fmt.Fprintln(env.Err, "note:", note)
		}
		file.told[note] = true
	}
	return history, nil
}
