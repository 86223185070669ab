// Command bench measures forecast error, scaling, saving and requests on a folder of history files, and prints the
// tables of docs/benchmarks.md. That page gives the method.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidetable/tidetable/internal/historyfile"
	"github.com/tidetable/tidetable/planner/forecast"
)

func main() {
	if err := run(context.Background(), os.Args[1:], os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out, progress io.Writer) error {
	if len(args) != 1 {
		return errors.New("name one folder of CSV history files: make bench TRACES=DIR")
	}
	entries, err := os.ReadDir(args[0])
	if err != nil {
		return err
	}
	var accuracies []accuracy
	var scalings []scaling
	var savings []saving
	hybrids := map[float64][]hybrid{}
	for _, entry := range entries {
		name, ok := strings.CutSuffix(entry.Name(), ".csv")
		if !ok {
			continue
		}
		fmt.Fprintln(progress, "measuring", name)
		samples, err := read(filepath.Join(args[0], entry.Name()))
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		a, err := measureAccuracy(name, samples)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		s, err := measureScaling(ctx, name, samples)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		auto, err := measureSaving(ctx, s, samples)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		for _, oversize := range oversizes {
			h, err := measureHybrid(ctx, samples, oversize)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			hybrids[oversize] = append(hybrids[oversize], h)
		}
		accuracies, scalings, savings = append(accuracies, a), append(scalings, s), append(savings, auto)
	}
	if len(scalings) == 0 {
		return fmt.Errorf("%s holds no .csv file", args[0])
	}
	writeSaving(out, savings)
	writeAccuracy(out, accuracies)
	writeScaling(out, scalings)
	writeHybrids(out, hybrids)
	return writeRequests(out, filepath.Join(args[0], "containers"))
}

func read(path string, columns ...string) ([]forecast.Sample, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	text, err := historyfile.Load(source)
	if err != nil {
		return nil, err
	}
	history, err := text.Read(historyfile.Options{Columns: columns})
	return history.Samples, err
}

func writeHeader(out io.Writer, names ...string) {
	fmt.Fprintf(out, "\n| %s |\n| ---%s |\n", strings.Join(names, " | "), strings.Repeat(" | ---:", len(names)-1))
}

func geometricMean(values []float64) float64 {
	var logs float64
	for _, v := range values {
		logs += math.Log(v)
	}
	return math.Exp(logs / float64(len(values)))
}

// spread writes the median of some shares, and their range.
func spread(shares []float64) string {
	sorted, n := slices.Sorted(slices.Values(shares)), len(shares)
	return fmt.Sprintf("%.1f%% on the median trace (%.1f%% to %.1f%%)", 50*(sorted[(n-1)/2]+sorted[n/2]), 100*sorted[0], 100*sorted[n-1])
}

func list(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}
