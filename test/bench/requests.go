package main

import (
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/requests"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/planner/forecast"
)

const (
	rowStep  = 5 * time.Minute
	rowsADay = 288
	// firstScoredDay counts from 0.
	firstScoredDay = 5
)

// A recommender sizes one pod from rows of 5 minutes.
type recommender struct {
	name string
	size func(cores, bytes []float64) (cpu, memory float64)
}

var recommenders = []recommender{{"The VPA's target", vpaTarget}, {"KRR's `simple`", krrSimple}, {"`rightsize`", rightsize}}

// vpaTarget is the 90th percentile of a histogram whose weights double each day, plus 15%. Memory has a sample for each day's peak.
func vpaTarget(cores, bytes []float64) (cpu, memory float64) {
	percentile := func(values []float64, perDay, firstBucket float64) float64 {
		values, weights := slices.Clone(values), make([]float64, len(values))
		for i := range weights {
			weights[i] = math.Exp2(float64(i) / perDay)
		}
		stat.SortWeighted(values, weights)
		bucket := math.Floor(math.Log1p(0.05*stat.Quantile(0.9, stat.Empirical, values, weights)/firstBucket) / math.Log(1.05))
		return firstBucket * (math.Pow(1.05, bucket+1) - 1) / 0.05
	}
	var peaks []float64
	for day := range slices.Chunk(bytes, rowsADay) {
		peaks = append(peaks, slices.Max(day))
	}
	return max(0.025, 1.15*percentile(cores, rowsADay, 0.01)), max(250<<20, 1.15*percentile(peaks, 1, 1e7))
}

func krrSimple(cores, bytes []float64) (cpu, memory float64) {
	return stat.Quantile(0.95, stat.Empirical, slices.Sorted(slices.Values(cores)), nil), 1.15 * slices.Max(bytes)
}

func historyOf(values []float64, step time.Duration) load.History {
	h := load.History{Step: step}
	for _, value := range values {
		h.Points = append(h.Points, load.Point{Total: value, Known: true})
	}
	return h
}

func rightsize(cores, bytes []float64) (cpu, memory float64) {
	c := requests.Container{CPU: historyOf(cores, rowStep), Memory: historyOf(bytes, rowStep)}
	advice := requests.Workload{Containers: []requests.Container{c}, Count: requests.Count{Min: 1, Max: 1}}.Advise().Advice
	return advice[0].Advised, advice[1].Advised
}

func valuesOf(samples []forecast.Sample) (values []float64) {
	for _, sample := range samples {
		values = append(values, sample.Value)
	}
	return values
}

// readJobs returns each file's cores and bytes.
func readJobs(folder string) (jobs [][2][]float64, err error) {
	paths, _ := filepath.Glob(filepath.Join(folder, "*.csv"))
	for _, path := range paths {
		var job [2][]float64
		for i, column := range settings.Resources {
			samples, err := read(path, column)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			if job[i] = valuesOf(samples); len(job[i]) != len(job[0]) || len(job[i]) < 6*rowsADay {
				return nil, fmt.Errorf("%s needs 6 days of cpu and memory in rows of 5 minutes", path)
			}
		}
		jobs = append(jobs, job)
	}
	return jobs, nil
}

// writeRequests sizes each job of a folder at the start of its sixth day and of each later one, and scores that day.
func writeRequests(out io.Writer, folder string) error {
	jobs, err := readJobs(folder)
	if len(jobs) == 0 {
		return err
	}
	fmt.Fprintln(out, "\n### Requests")
	writeHeader(out, "Recommender", "CPU reserved", "CPU unserved", "Memory reserved", "Days with an overrun")
	for _, r := range recommenders {
		var cpuReserved, unserved, memoryReserved []float64
		var overruns, days int
		for _, job := range jobs {
			var cores, bytes, short float64
			end := len(job[0]) / rowsADay * rowsADay
			for at := firstScoredDay * rowsADay; at < end; at += rowsADay {
				cpu, memory := r.size(job[0][:at], job[1][:at])
				for _, used := range job[0][at : at+rowsADay] {
					cores, bytes, short = cores+cpu, bytes+memory, short+max(0, used-cpu)
				}
				days++
				if slices.Max(job[1][at:at+rowsADay]) > memory {
					overruns++
				}
			}
			used := floats.Sum(job[0][firstScoredDay*rowsADay : end])
			cpuReserved, unserved = append(cpuReserved, cores/used), append(unserved, short/used)
			memoryReserved = append(memoryReserved, bytes/floats.Sum(job[1][firstScoredDay*rowsADay:end]))
		}
		fmt.Fprintf(out, "| %s | %.3f | %.3f%% | %.3f | %d of %d |\n", r.name, geometricMean(cpuReserved), 100*stat.Mean(unserved, nil), geometricMean(memoryReserved), overruns, days)
	}
	return nil
}
