package historyfile

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/tidetable/tidetable/planner/forecast"
)

// maxValue is far above any load, and far below where squares and sums overflow.
const maxValue = 1e30

// samples makes one series of those that are selected.
func (r *reading) samples(all []*series) ([]forecast.Sample, error) {
	all, err := r.usable(all)
	if err != nil {
		return nil, err
	}
	switch names := listed(namesOf(all), nil); {
	case differInUnit(all):
		return nil, fmt.Errorf("%d series are in different units (%s): select one kind with --column or --series", len(all), names)
	case len(all) > 1 && r.Combine == "":
		return nil, fmt.Errorf("the file holds %d series (%s): select with --column or --series, or add them up with --combine sum", len(all), names)
	case len(all) > 1:
		r.note(fmt.Sprintf("took the %s of %d series: %s", r.Combine, len(all), names))
	}
	points, err := onGrid(all)
	var samples []forecast.Sample
	var shared []time.Time
	for n := 0; len(points) > 0; points = points[n:] {
		var sum, highest float64
		for n = 0; n < len(points) && points[n].Time.Equal(points[0].Time); n++ {
			sum, highest = sum+points[n].Value, max(highest, points[n].Value)
		}
		if n > 1 && r.Combine == "" {
			shared = append(shared, points[0].Time)
		}
		if r.Combine == Max {
			sum = highest
		} else if r.Combine != Sum {
			sum /= float64(n)
		}
		samples = append(samples, forecast.Sample{Time: points[0].Time, Value: sum})
	}
	if len(shared) > 0 {
		// A few come from exports that overlap, or from a local hour that was repeated. Many mean series with no label.
		problem := fmt.Sprintf("different rows for %s, the first at %s", count(len(shared), "time"), shared[0].Format(time.RFC3339))
		if len(shared) > 1 && len(shared) > len(samples)/20 {
			return nil, fmt.Errorf("the file has %s: pass --combine sum if its rows are of several series, or --combine mean if its times were rounded", problem)
		}
		r.note("took the mean of " + problem + ": --combine sum adds them up instead")
	}
	if r.Combine != "" && len(all) == 1 && len(samples) == len(all[0].points) {
		r.note("found one series, so --combine did nothing: if the rows are of several, give them a column that names each")
	}
	r.noteOddities(samples)
	return samples, err
}

// usable applies --series, and leaves gaps where there is no value, since zeros would look like idle hours.
func (r *reading) usable(all []*series) ([]*series, error) {
	var kept []*series
	var blank, negative, values int
	for _, s := range all {
		if !strings.Contains(strings.ToLower(s.name), strings.ToLower(r.Series)) {
			continue
		}
		points := s.points
		s.points = nil
		for _, p := range points {
			switch {
			case math.IsNaN(p.Value):
				blank++
			case p.Value < 0:
				negative++
			case p.Value > maxValue:
				return nil, fmt.Errorf("the value at %s is %g, which is too large for a load: correct or remove it", p.Time.Format(time.RFC3339), p.Value)
			default:
				s.points = append(s.points, p)
			}
		}
		values += len(s.points)
		if len(s.points) > 0 {
			kept = append(kept, s)
		}
	}
	switch {
	case blank+negative+values == 0 && r.Series != "":
		return nil, fmt.Errorf("--series %s is in no label: use a part of one of %s", quote(r.Series), listed(namesOf(all), nil))
	case negative > values:
		return nil, errors.New("most values are negative, which load cannot be: export the load itself, or select it with --column")
	case values == 0:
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
