// Package experiment repeats the paper's experiment on real pods, and reports it.
package experiment

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tidetable/tidetable/test/internal/load"
)

// The paper's server and load.
const (
	period     = 300 * time.Second
	trough     = 10
	peak       = 50
	fixedPods  = 5
	podRequest = 0.2
	// usageStep is the time between two values of a result's Usage.
	usageStep = 5 * time.Second
)

// A policy is a way to scale. One with neither an HPA nor Tidetable keeps the fixed count.
type policy struct {
	name, title string
	hpaTarget   int
	tidetable   bool
	// targets and guard are the settings, where they are not the default.
	targets, guard string
	// stepped policies also meet an unforeseen step.
	stepped bool
}

var (
	policies = []policy{
		{name: "fixed", title: "5 fixed pods"},
		{name: "hpa100", title: "HPA at 100%", hpaTarget: 100},
		{name: "hpa70", title: "HPA at 70%", hpaTarget: 70, stepped: true},
		{name: "tidetable", title: "Tidetable", tidetable: true, stepped: true},
		{name: "auto", title: "Tidetable at cpu=auto", tidetable: true, targets: "cpu=auto"},
		{name: "guard", title: "Tidetable with a guard of 50 ms", tidetable: true, targets: "cpu=auto", guard: "latency<0.05"},
	}
	shapes = []load.Shape{load.Sine, load.Square}
)

// An arm is one policy under one wave.
type arm struct {
	policy
	shape load.Shape
}

func (a arm) String() string { return a.name + "-" + string(a.shape) }

// A result is what an arm measured, over whole periods.
type result struct {
	From     time.Time     `json:"from"`
	Requests []load.Second `json:"requests"`
	// Pods holds the count that was asked for in each second, and Usage the cores that they used.
	Pods  []float64 `json:"pods"`
	Usage []float64 `json:"usage"`
	// Learning is the time from the first request to a trusted schedule.
	Learning time.Duration `json:"learning,omitempty"`
	// Recovery is the time from an unforeseen step until enough pods were Ready, and stayed so.
	Recovery *time.Duration `json:"recovery,omitempty"`
}

func (a arm) path(dir string) string { return filepath.Join(dir, a.String()+".json") }

func (a arm) save(dir string, r result) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(a.path(dir), text, 0o644))
}

// open returns nil for an arm that has not been run.
func (a arm) open(dir string) (*result, error) {
	text, err := os.ReadFile(a.path(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var r result
	if err := json.Unmarshal(text, &r); err != nil {
		return nil, fmt.Errorf("%s: %w; run that arm again", a.path(dir), err)
	}
	return &r, nil
}

// latencies returns milliseconds in rising order. A failed request counts as the timeout, so that failing never flatters.
func latencies(seconds []load.Second) (all []float64) {
	for _, second := range seconds {
		all = append(all, second.Milliseconds...)
		all = append(all, slices.Repeat([]float64{float64(load.Timeout.Milliseconds())}, second.Failed)...)
	}
	slices.Sort(all)
	return all
}

func quantile(sorted []float64, q float64) float64 {
	if len(sorted) == 0 {
		return math.NaN()
	}
	return sorted[int(math.Ceil(q*float64(len(sorted))))-1]
}
