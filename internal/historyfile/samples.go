package historyfile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tidetable/tidetable/planner/forecast"
)

// maxValue is far above any load, and far below where squares and sums overflow.
const maxValue = 1e30

// history makes one series of those that are selected.
func (r *reading) history(all []*series) (h History, err error) {
	if all, err = r.usable(all); err == nil && r.Resource != nil {
		all, err = r.ofOneContainer(all)
		for i := 0; i < len(all) && err == nil; i++ {
			h.HasUnit, err = r.convert(all[i])
		}
	}
	if err != nil {
		return h, err
	}
	if i := slices.IndexFunc(all, func(s *series) bool { return s.hasUnit() && s.unit.factor != 1 }); i >= 0 && r.Resource == nil {
		r.note("converted the values to " + quote(cmp.Or(all[i].unit.base, "plain numbers")))
	}
	switch names, overlap := listed(namesOf(all), nil), r.checkParts(all); {
	case r.Resource == nil && differInUnit(all):
		return h, fmt.Errorf("%d series are in different units (%s): select one kind with --column or --series", len(all), names)
	case overlap != nil:
		return h, overlap
	case len(all) > 1 && r.Combine == "":
		return h, fmt.Errorf("the file holds %d series (%s): select with --column or --series, or add them up with --combine sum", len(all), names)
	case len(all) > 1 && r.Resource != nil:
		r.note(fmt.Sprintf("took %d series for as many pods: %s", len(all), names))
	case len(all) > 1:
		r.note(fmt.Sprintf("took the %s of %d series: %s", r.Combine, len(all), names))
	}
	points, err := onGrid(all)
	var samples []forecast.Sample
	var shared []time.Time
	var sums []float64
	for n := 0; len(points) > 0; points = points[n:] {
		var sum, highest float64
		for n = 0; n < len(points) && points[n].Time.Equal(points[0].Time); n++ {
			sum, highest = sum+points[n].Value, max(highest, points[n].Value)
		}
		if n > 1 && r.Combine == "" {
			shared = append(shared, points[0].Time)
		}
		if sums = append(sums, sum); r.Combine == Max {
			sum = highest
		} else if r.Combine != Sum {
			sum /= float64(n)
		}
		samples = append(samples, forecast.Sample{Time: points[0].Time, Value: sum})
		h.Highest, h.Series = append(h.Highest, highest), append(h.Series, int32(n)) //nolint:gosec // There are at most maxCells.
	}
	if len(shared) > 0 {
		// A few come from exports that overlap, or from a local hour that was repeated. Many mean series with no label.
		problem := fmt.Sprintf("different rows for %s, the first at %s", count(len(shared), "time"), shared[0].Format(time.RFC3339))
		if len(shared) > 1 && len(shared) > len(samples)/20 {
			return h, fmt.Errorf("the file has %s: select a finer column with --time-column or add one, "+
				"or pass --combine mean if its times were rounded, or --combine sum if its rows are of several series", problem)
		}
		r.note("took the mean of " + problem + ": --combine sum adds them up instead")
	}
	if r.Combine != "" && len(all) == 1 && len(samples) == len(all[0].points) {
		r.note("found one series, so --combine did nothing: if the rows are of several, give them a column that names each")
	}
	r.noteOddities(samples)
	h.Samples = samples
	return h, cmp.Or(err, r.checkTotal(all, h, sums))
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
	span := samples[len(samples)-1].Time.Sub(samples[0].Time)
	for i, s := range samples[1:] {
		if before := samples[i]; s.Time.Sub(before.Time) > span/2 {
			r.note(fmt.Sprintf("there is nothing from %s to %s: check these dates", before.Time.Format(time.RFC3339), s.Time.Format(time.RFC3339)))
		}
	}
	if r.Resource == nil && isCounter(samples) {
		r.note("the values hardly ever fall: if they are a counter, export its rate() instead")
	}
}

// isCounter is true of values that mostly rise, and fall seldom and only to start again. It sorts them by time.
func isCounter(points []point) bool {
	var rises, restarts int
	gapsOf(points)
	for i, p := range points[1:] {
		switch before := points[i].Value; {
		case p.Value > before:
			rises++
		case p.Value < before/2:
			restarts++
		case p.Value < before:
			return false
		}
	}
	return rises > len(points)/2 && restarts <= rises/10
}
