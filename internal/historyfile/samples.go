package historyfile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"
)

// maxValue is far above any load, and far below where squares and sums overflow.
const maxValue = 1e30

// history makes one series of those that are selected.
func (r *reading) history(all []*series) (History, error) {
	all, err := r.usable(all)
	if err == nil && r.Resource != nil {
		all, err = r.ofOneContainer(all)
	}
	if err != nil {
		return History{}, err
	}
	hasUnit, err := r.inOneUnit(all)
	if err = cmp.Or(err, r.checkParts(all)); err != nil {
		return History{}, err
	}
	if names := listed(namesOf(all)); len(all) > 1 && r.Combine == "" {
		return History{}, fmt.Errorf("the file holds %d series (%s): select with --column or --series, or add them up with --combine sum", len(all), names)
	} else if len(all) > 1 {
		r.note(fmt.Sprintf("took each of %d series for a pod, or for another separate part of the load: %s", len(all), names))
	}
	points, err := onGrid(all)
	if err != nil {
		return History{}, err
	}
	h := combine(points, r.Combine)
	h.HasUnit = hasUnit
	r.noteOddities(h.Samples)
	return h, r.checkSharedTimes(h)
}

// inOneUnit refuses series in different units. It converts a Resource's, and reports whether each of those named its unit.
func (r *reading) inOneUnit(all []*series) (bool, error) {
	var first unit
	allNamed := true
	for _, s := range all {
		if r.Resource != nil {
			named, err := r.Resource.convert(s)
			if err != nil {
				return false, err
			}
			allNamed = allNamed && named
		}
		if own, known := s.unitUnder(s.heading); known && own.factor > 0 {
			if first = cmp.Or(first, own); own != first {
				return false, fmt.Errorf("%d series are in different units (%s): select one kind with --column or --series", len(all), listed(namesOf(all)))
			}
		}
	}
	if i := slices.IndexFunc(all, func(s *series) bool { return s.hasUnit() && s.unit.factor != 1 }); i >= 0 {
		r.note("converted the values to " + quote(cmp.Or(all[i].unit.base, "plain numbers")))
	}
	return allNamed, nil
}

// combine makes one sample of the points of each time. With no method it takes their mean.
func combine(points []point, method string) (h History) {
	for n := 0; len(points) > 0; points = points[n:] {
		var value, highest float64
		for n = 0; n < len(points) && points[n].Time.Equal(points[0].Time); n++ {
			value, highest = value+points[n].Value, max(highest, points[n].Value)
		}
		if method == Max {
			value = highest
		} else if method != Sum {
			value /= float64(n)
		}
		h.Samples = append(h.Samples, point{Time: points[0].Time, Value: value})
		h.Highest, h.Series = append(h.Highest, highest), append(h.Series, int32(n)) //nolint:gosec // There are at most maxCells.
	}
	return h
}

// checkSharedTimes allows a few times with several rows, as where exports overlap. Many mean series with no label.
func (r *reading) checkSharedTimes(h History) error {
	var shared []time.Time
	for i, n := range h.Series {
		if n > 1 {
			shared = append(shared, h.Samples[i].Time)
		}
	}
	switch {
	case r.Combine != "" && len(shared) == 0:
		r.note("no time has several values, so --combine did nothing: if the rows are of several series, give them a column that names each")
	case r.Combine == "" && len(shared) > 0:
		problem := fmt.Sprintf("different rows for %s, the first at %s", count(len(shared), "time"), shared[0].Format(time.RFC3339))
		if len(shared) > max(1, len(h.Samples)/20) {
			return fmt.Errorf("the file has %s: select a finer column with --time-column or add one, "+
				"or pass --combine mean if its times were rounded, or --combine sum if its rows are of several series", problem)
		}
		r.note("took the mean of " + problem + ": --combine sum adds them up instead")
	}
	return nil
}

// usable applies --series, sorts the points, and leaves gaps where there is no value, since zeros would look like idle hours.
func (r *reading) usable(all []*series) ([]*series, error) {
	kept := slices.DeleteFunc(slices.Clone(all), func(s *series) bool { return !containsFold(s.name, r.Series) })
	if len(kept) == 0 && r.Series != "" {
		return nil, fmt.Errorf("--series %s is in no label: use a part of one of %s", quote(r.Series), listed(namesOf(all)))
	}
	left, values := map[string]int{}, 0
	for _, s := range kept {
		s.points = slices.DeleteFunc(s.points, func(p point) bool {
			switch {
			case math.IsNaN(p.Value):
				left["empty"]++
			case p.Value < 0:
				left["negative"]++
			case p.Value > maxValue:
				left["impossible"]++
			default:
				return false
			}
			return true
		})
		sortByTime(s.points)
		values += len(s.points)
	}
	if left["negative"]+left["impossible"] > values {
		return nil, errors.New("most values are negative or too large for a load: export the load itself, or select it with --column")
	} else if values == 0 {
		return nil, errors.New("all the values are empty: check the query, or select others with --column")
	}
	for _, why := range slices.Sorted(maps.Keys(left)) {
		r.note("left a gap for " + count(left[why], why+" value"))
	}
	return slices.DeleteFunc(kept, func(s *series) bool { return len(s.points) == 0 }), nil
}

// noteOddities points out what is valid, but seldom meant.
func (r *reading) noteOddities(samples []point) {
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

// isCounter is true of values that mostly rise, and fall seldom and only to start again.
func isCounter(points []point) bool {
	var rises, restarts int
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
