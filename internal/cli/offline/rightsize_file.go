package offline

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/requests"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/simulate/backtest"
	"github.com/tidetable/tidetable/internal/historyfile"
	"github.com/tidetable/tidetable/planner/forecast"
)

// isUsageFile also takes a misspelt file's name for one, so that the error is about the file.
func isUsageFile(arg string) bool {
	info, err := os.Stat(arg)
	return arg == "-" || err == nil && !info.IsDir() || slices.Contains([]string{".csv", ".tsv", ".txt", ".json", ".gz"}, strings.ToLower(filepath.Ext(arg)))
}

func (f *rightsizeFlags) fitFile(env term.Env, args []string) (all fittings, err error) {
	switch {
	case len(args) > 1 || f.cluster.AllNamespaces || f.cluster.Selector != "":
		return all, errors.New("give one file, or workloads, and not both")
	case f.output.Format == "patch":
		return all, errors.New("a file names no container to patch; use -o csv")
	case len(f.files.options.Columns) > 0:
		return all, errors.New("--column has no use here; name the file's columns cpu and memory")
	}
	s, err := f.set.settings(env)
	if err != nil {
		return all, err
	}
	c := requests.Container{Name: "-", Counted: true}
	if f.today != "" {
		if c.Today, err = settings.ParseRequests(f.today); err != nil {
			return all, fmt.Errorf("--requests: %w", err)
		}
	}
	file, err := openHistory(env, args[0])
	if err != nil {
		return all, err
	}
	options := f.files.options
	options.Location, options.Columns = s.Zone, []string{settings.CPU}
	cores, cpuErr := file.read(env, options)
	// Each pod must hold its own peak, whatever the others use.
	options.Columns = []string{settings.Memory}
	if options.Combine != "" {
		options.Combine = historyfile.Max
	}
	bytes, memoryErr := file.read(env, options)
	if errors.Is(cpuErr, historyfile.ErrNoMatch) && errors.Is(memoryErr, historyfile.ErrNoMatch) {
		return all, fmt.Errorf("%s has no column named cpu or memory; name them so in its header", file.name)
	}
	for _, err := range []error{cpuErr, memoryErr} {
		if err != nil && !errors.Is(err, historyfile.ErrNoMatch) {
			return all, err
		}
	}
	if len(bytes) > 0 && !slices.ContainsFunc(bytes, func(s forecast.Sample) bool { return s.Value >= 1<<20 }) {
		return all, fmt.Errorf("%s: all memory is under a million, so it is not in bytes; export bytes, or add a unit such as Mi to each value", file.name)
	}
	c.CPU, c.Memory = onSteps(cores, s), onSteps(bytes, s)
	w := requests.Workload{Containers: []requests.Container{c}, Settings: s.OptedInWith(0), Count: requests.Count{Min: 1, Max: 1}}
	if s.SetsBounds() {
		w.Count = requests.Count{Min: s.MinReplicas, Max: w.Settings.MaxReplicas, Share: s.ShareOf(settings.CPU)}
	}
	return fittings{Items: []*fitting{fit(file.name, w, true)}}, nil
}

// onSteps keeps the last two weeks, with the highest sample of each step.
func onSteps(samples []forecast.Sample, s settings.Settings) load.History {
	if len(samples) < 2 {
		return load.History{}
	}
	step, last := max(backtest.Measure{Samples: samples}.Interval(), 10*time.Second), samples[len(samples)-1].Time
	steps := int(min(requests.Remembered, s.History, last.Sub(samples[0].Time)+step) / step)
	h := load.History{Start: last.Add(-time.Duration(steps-1) * step), Step: step, Points: make([]load.Point, steps)}
	for _, sample := range samples {
		if i := int(sample.Time.Sub(h.Start).Round(step) / step); i >= 0 && i < steps {
			h.Points[i] = load.Point{Total: max(h.Points[i].Total, sample.Value), Known: true}
		}
	}
	return h
}
