package offline

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/historyfile"
	"github.com/tidetable/tidetable/planner/forecast"
)

// fileFlags settle what a history file leaves open.
type fileFlags struct{ options historyfile.Options }

func (f *fileFlags) register(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &f.options
	flags.StringArrayVar(&o.Columns, "column", nil, "the file's column or series of values, by `name` or number; repeat it with --combine")
	flags.StringVar(&o.Combine, "combine", "", "take the `sum|mean` of the file's columns, series or rows for one time")
	flags.StringVar(&o.TimeColumn, "time-column", "", "the file's column of times, by `name` or number")
	flags.StringVar(&o.DateOrder, "date-order", "", "the order of day, month and year in the file: `dmy|mdy|ymd`")
	flags.StringVar(&o.Decimal, "decimal", "", "the decimal mark in the file: `point|comma`")
	flags.StringVar(&o.Start, "start", "", "the `timestamp` that the file's offsets count from")
	flags.DurationVar(&o.TimeUnit, "time-unit", 0, "the length of one unit of the file's offsets (default 1s)")
}

// read returns all the samples in a file, or in standard input for "-". The zone is for timestamps that name none.
func (f *fileFlags) read(env term.Env, path string, zone *time.Location) ([]forecast.Sample, error) {
	source, name := env.In, "standard input"
	if path != "-" {
		opened, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer opened.Close()
		source, name = opened, path
	}
	options := f.options
	options.Location = zone
	history, err := historyfile.Read(source, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for _, note := range history.Notes {
		fmt.Fprintln(env.Err, "note:", note)
	}
	return history.Samples, nil
}

// setFlag gives a command the settings that annotations give a workload.
type setFlag struct{ pairs []string }

func (f *setFlag) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.pairs, "set", nil, "a setting as `key=value`, with the key of its annotation; repeat it for more")
}

func (f *setFlag) settings() (settings.Settings, error) { return settings.FromPairs(f.pairs) }
