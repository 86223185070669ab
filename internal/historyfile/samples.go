package historyfile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tidetable/tidetable/planner/forecast"
)

// maxValue is far above any load, and far below where squares and sums overflow.
const maxValue = 1e30

// samples sorts the points, and makes one sample of those that share a time.
func (r *reading) samples(points []point) ([]forecast.Sample, error) {
	points, err := r.usable(points)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(points, func(a, b point) int {
		if order := a.at.Compare(b.at); order != 0 {
			return order
		}
		return cmp.Compare(a.value, b.value)
	})
	if r.Combine == "" {
		points = slices.CompactFunc(points, func(a, b point) bool { return a.at.Equal(b.at) && a.value == b.value })
	}
	samples := make([]forecast.Sample, 0, len(points))
	var shared []time.Time
	for len(points) > 0 {
		sample, n := forecast.Sample{Time: points[0].at}, 0
		for ; n < len(points) && points[n].at.Equal(sample.Time); n++ {
			sample.Value += points[n].value
		}
		if r.Combine != Sum {
			sample.Value /= float64(n)
		}
		if n > 1 && r.Combine == "" {
			shared = append(shared, sample.Time)
		}
		samples, points = append(samples, sample), points[n:]
	}
	if len(shared) > 0 {
		// A few come from exports that overlap, or from a local hour that was repeated. Many mean several series.
		problem := fmt.Sprintf("different values for %s, the first at %s", count(len(shared), "time"), shared[0].Format(time.RFC3339))
		if len(shared) > 1 && len(shared) > len(samples)/20 {
			return nil, fmt.Errorf("the file has %s: pass --combine sum if its rows are of several series, or --combine mean if its times were rounded", problem)
		}
		r.note("took the mean of " + problem + ": --combine sum adds them up instead")
	}
	r.noteOddities(samples)
	return samples, nil
}

// usable leaves gaps where there is no value, since zeros would look like idle hours.
func (r *reading) usable(points []point) ([]point, error) {
	var blank, negative int
	kept := points[:0]
	for _, p := range points {
		switch {
		case math.IsNaN(p.value):
			blank++
		case p.value < 0:
			negative++
		case p.value > maxValue:
			return nil, fmt.Errorf("the value at %s is %g, which is too large for a load: correct or remove it", p.at.Format(time.RFC3339), p.value)
		default:
			kept = append(kept, p)
		}
	}
	switch {
	case negative > len(kept):
		return nil, errors.New("most values are negative, which load cannot be: export the load itself, or select it with --column")
	case len(kept) == 0:
		return nil, errors.New("all the values are empty: check the query, or select others with --column")
	}
	if blank > 0 {
		r.note("left a gap for " + count(blank, "empty value"))
	}
	if negative > 0 {
		r.note("left a gap for " + count(negative, "negative value"))
	}
	return kept, nil
}

// noteOddities points out what is valid, but seldom meant.
func (r *reading) noteOddities(samples []forecast.Sample) {
	const enough = 50
	if len(samples) < enough {
		return
	}
	span, rises, falls := samples[len(samples)-1].Time.Sub(samples[0].Time), 0, 0
	for i, s := range samples[1:] {
		before := samples[i]
		if s.Time.Sub(before.Time) > span/2 {
			r.note(fmt.Sprintf("there is nothing from %s to %s: check these dates", before.Time.Format(time.RFC3339), s.Time.Format(time.RFC3339)))
		}
		if s.Value > before.Value {
			rises++
		} else if s.Value < before.Value {
			falls++
		}
	}
	if rises > len(samples)/2 && falls <= rises/500 {
		r.note("the values hardly ever fall: if they are a counter, export its rate() instead")
	}
}
