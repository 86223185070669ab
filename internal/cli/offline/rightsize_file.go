package offline

import (
	"cmp"
	"errors"
	"fmt"
	"io"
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
)

// isUsageFile also takes a misspelt file's name for one, so that the error is about the file.
func isUsageFile(arg string) bool {
	info, err := os.Stat(arg)
	return arg == "-" || err == nil && !info.IsDir() || slices.Contains([]string{".csv", ".tsv", ".txt", ".json", ".gz"}, strings.ToLower(filepath.Ext(arg)))
}

func (f *rightsizeFlags) sizeFile(env term.Env, args []string) (all recommendations, err error) {
	switch {
	case len(args) > 1 || f.cluster.AllNamespaces || f.cluster.Selector != "":
		return all, errors.New("give one file, or workloads, and not both")
	case f.output.Format == "patch":
		return all, errors.New("a file names no container to patch; use -o csv")
	case len(f.files.options.Columns) > 0:
		return all, errors.New("--column has no use here; give --cpu-column or --memory-column")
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
	pods, err := f.readUsage(env, file, s, &c)
	if err != nil {
		return all, err
	}
	w := requests.Workload{Containers: []requests.Container{c}, Settings: s.OptedInWith(0), Count: requests.Count{Min: slices.Min(pods), Max: slices.Max(pods)}}
	if s.SetsBounds() {
		w.Count = requests.Count{Min: w.Settings.MinReplicas, Max: w.Settings.MaxReplicas, Share: s.ShareOf(settings.CPU)}
		w.Containers[0].Shares = settings.Requests{settings.Memory: s.ShareOf(settings.Memory)}
	} else if err := f.set.only("a count that is fixed, as it is without min-replicas or max-replicas", fixedCountKeys...); err != nil {
		return all, err
	}
	return recommendations{Items: []*recommendation{recommend(file.name, w, true, func([]requests.Advice) error { return nil })}}, nil
}

var fixedCountKeys = []string{"container", "min-requests", "max-requests", "history", "time-zone", "ignore"}

// readUsage fills in a container's histories, and returns the counts of pods that the file has.
func (f *rightsizeFlags) readUsage(env term.Env, file historyText, s settings.Settings, c *requests.Container) ([]int32, error) {
	options := f.files.options
	options.Location, options.Container = s.Zone, s.Container
	if options.Combine == historyfile.Max {
		// The sum and the busiest pod are both needed.
		options.Combine = historyfile.Sum
	}
	read := func(resource *historyfile.Resource, column string) (historyfile.History, error) {
		options.Resource, options.Columns = resource, slices.DeleteFunc([]string{column}, func(name string) bool { return name == "" })
		history, err := file.read(env, options)
		if errors.Is(err, historyfile.ErrNoUsage) {
			err = nil
		}
		return history, err
	}
	cores, cpuErr := read(historyfile.CPU, f.cpuColumn)
	bytes, memoryErr := read(historyfile.Memory, f.memoryColumn)
	if err := cmp.Or(cpuErr, memoryErr, checkUsage(file.name, cores, bytes, s, c.Today)); err != nil {
		return nil, err
	}
	pods := []int32{1}
	if longer := slices.Concat(cores.Series, bytes.Series); options.Combine != "" && slices.Max(longer) > 1 {
		pods = longer
		if options.Combine == historyfile.Mean {
			return nil, errors.New("--combine mean would hide the busiest pod; give --combine sum")
		}
	} else {
		cores.Series, bytes.Series = nil, nil
	}
	c.CPU = onSteps(cores, requests.Span(settings.CPU, s), func(i int) float64 { return cores.Samples[i].Value })
	if cores.Series != nil {
		c.Busiest = onSteps(cores, requests.Span(settings.CPU, s), func(i int) float64 { return cores.Highest[i] })
	}
	peaks := func(h historyfile.History) load.History {
		return onSteps(h, requests.Span(settings.Memory, s), func(i int) float64 { return h.Highest[i] })
	}
	if n := len(slices.DeleteFunc(slices.Clone(bytes.Highest), func(v float64) bool { return !requests.Impossible(v) })); n > 0 {
		fmt.Fprintf(env.Err, "note: left out %s of memory that no pod could have used\n", term.Counted(n, "sample"))
	}
	c.Memory = peaks(bytes)
	// These only explain the memory, so what is wrong with them is no error.
	env.Err = io.Discard
	if resident, err := read(historyfile.Resident, ""); err == nil && len(resident.Samples) > 0 {
		c.Resident = peaks(resident)
	} else if cache, err := read(historyfile.Cache, ""); err == nil && len(cache.Samples) == len(bytes.Samples) {
		c.Resident = onSteps(bytes, requests.Span(settings.Memory, s), func(i int) float64 { return bytes.Highest[i] - cache.Highest[i] })
	}
	return pods, nil
}

// checkUsage refuses values that cannot be in the units that they would be taken in.
func checkUsage(name string, cores, bytes historyfile.History, s settings.Settings, today settings.Requests) error {
	const mostCores = 64
	usual := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)*9/10] }
	pods := 1.0
	if s.SetsBounds() && len(cores.Series) > 0 && slices.Max(cores.Series) == 1 {
		pods = float64(s.OptedInWith(0).MaxReplicas)
	}
	switch {
	case len(cores.Samples)+len(bytes.Samples) == 0:
		return fmt.Errorf("%s has no column named cpu or memory that holds usage; select them with --cpu-column and --memory-column", name)
	case len(cores.Samples) > 0 && !cores.HasUnit && usual(cores.Highest)/pods > min(mostCores, cmp.Or(100*today[settings.CPU], mostCores)):
		return fmt.Errorf(`%s: one pod would use %.4g cores, so CPU is hardly in cores; name its unit in the heading, as in "cpu (millicores)" or "cpu (cores)"`, name, usual(cores.Highest)/pods)
	case len(bytes.Samples) > 0 && usual(bytes.Highest) < 1<<20:
		return fmt.Errorf(`%s: memory is under a million, so it is not in bytes; name its unit in the heading, as in "memory (MiB)"`, name)
	case len(bytes.Samples) > 0 && requests.Impossible(usual(bytes.Highest)):
		return fmt.Errorf("%s: no pod has %.4g bytes of memory; correct its unit", name, usual(bytes.Highest))
	}
	return nil
}

// onSteps keeps the last span of a history, with the highest value of each step.
func onSteps(file historyfile.History, span time.Duration, value func(sample int) float64) load.History {
	samples := file.Samples
	if len(samples) < 2 {
		return load.History{}
	}
	step, last := max(backtest.Measure{Samples: samples}.Interval(), 10*time.Second), samples[len(samples)-1].Time
	steps := int(min(span, last.Sub(samples[0].Time)+step) / step)
	h := load.History{Start: last.Add(-time.Duration(steps-1) * step), Step: step, Points: make([]load.Point, steps)}
	for n, sample := range samples {
		if i := int(sample.Time.Sub(h.Start).Round(step) / step); i >= 0 && i < steps {
			h.Points[i] = load.Point{Total: max(h.Points[i].Total, value(n)), Known: true}
			if file.Series != nil {
				h.Points[i].Pods = file.Series[n]
			}
		}
	}
	return h
}
