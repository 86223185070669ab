package guard

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

const day = 24 * time.Hour

var (
	monday  = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)
	now     = monday.Add(7 * day)
	learner = Learner{Guard: settings.Guard{Text: "latency<0.25", Query: "latency", Limit: 0.25}, Now: now}
)

// A service gives the guard's value at a load per pod and a time.
type service func(load float64, at time.Duration) float64

func slowAbove(knee float64) service {
	return func(load float64, _ time.Duration) float64 { return 0.25 * math.Pow(load/knee, 6) }
}

func (s service) but(from, to time.Duration, other service) service {
	return func(load float64, at time.Duration) float64 {
		if at >= from && at < to {
			return other(load, at)
		}
		return s(load, at)
	}
}

func always(value float64) service { return func(float64, time.Duration) float64 { return value } }

// week runs ten pods between 0.4 and 0.8 each day, at their fullest at 06:00.
func week(s service) History {
	h, noise := History{Step: 5 * time.Minute}, rand.New(rand.NewPCG(1, 1))
	for at := time.Duration(0); at < 7*day; at += h.Step {
		load := 0.6 + 0.2*math.Sin(2*math.Pi*float64(at)/float64(day))
		h.Points = append(h.Points, Point{At: monday.Add(at), Total: 10 * load, Pods: 10, Value: s(load, at) * (1 + 0.05*noise.NormFloat64())})
	}
	return h
}

func TestWhatHistorySays(t *testing.T) {
	fast := slowAbove(2)
	for name, c := range map[string]struct {
		service  service
		evidence schedule.Evidence
		limit    float64
	}{
		"a curve":                        {slowAbove(0.7), schedule.Measured, 0.7},
		"a low one":                      {slowAbove(0.5), schedule.Measured, 0.5},
		"never broken":                   {fast, schedule.LowerBound, 0.83},
		"no value":                       {always(math.NaN()), schedule.NoEvidence, 0},
		"a blip at the peak":             {fast.but(6*day+6*time.Hour, 6*day+6*time.Hour+time.Minute, always(5)), schedule.LowerBound, 0.83},
		"an incident over the peak":      {fast.but(6*day+5*time.Hour, 6*day+7*time.Hour, always(5)), schedule.LowerBound, 0.83},
		"an incident that goes on":       {fast.but(6*day+10*time.Hour, 7*day, always(5)), schedule.LowerBound, 0.83},
		"an incident of a whole day":     {fast.but(5*day+time.Hour, 6*day+time.Hour, always(5)), schedule.LowerBound, 0.83},
		"an incident beside a limit":     {slowAbove(0.7).but(6*day+16*time.Hour, 6*day+20*time.Hour, always(5)), schedule.Measured, 0.7},
		"a release that is slower":       {slowAbove(0.75).but(5*day, 7*day, slowAbove(0.55)), schedule.Measured, 0.55},
		"a release that is faster":       {slowAbove(0.7).but(3*day, 7*day, fast), schedule.LowerBound, 0.83},
		"no value of late stops a probe": {fast.but(7*day-2*time.Hour, 7*day, always(math.NaN())), schedule.LowerBound, 0.8},
	} {
		if g := learner.Learn(week(c.service)); g.Evidence != c.evidence || math.Abs(g.Limit-c.limit) > 0.015 {
			t.Errorf("%s: %s at %g, want %s at %g", name, g.Evidence, g.Limit, c.evidence, c.limit)
		}
	}
}

func TestLittleTrafficTeachesNothing(t *testing.T) {
	h := week(slowAbove(2))
	for i := range 24 {
		h.Points[len(h.Points)-50+i].Total, h.Points[len(h.Points)-50+i].Pods, h.Points[len(h.Points)-50+i].Value = 0.01, 0.01, 5
	}
	if g := learner.Learn(h); g.Evidence != schedule.LowerBound {
		t.Errorf("got %+v", g)
	}
}

func TestNewPodsMakeABreakCountAtOnce(t *testing.T) {
	l, released := learner, 7*day-2*time.Hour
	l.Released = monday.Add(released)
	if g := l.Learn(week(slowAbove(0.75).but(released, 7*day, slowAbove(0.55)))); math.Abs(g.Limit-0.55) > 0.015 {
		t.Errorf("the limit is %g", g.Limit)
	}
}

func TestALowerBoundGrowsByAFewPercentADay(t *testing.T) {
	l := learner
	l.Last, l.LastAt = &schedule.Guard{Setting: l.Guard.Text, Evidence: schedule.LowerBound, Limit: 0.5}, now.Add(-day)
	if g := l.Learn(week(slowAbove(2))); g.Limit != 0.52 {
		t.Errorf("after a day it is %g", g.Limit)
	}
	if g := l.Learn(week(slowAbove(2).but(6*day, 7*day, always(math.NaN())))); g.Limit != 0.5 {
		t.Errorf("after a day with no value it is %g", g.Limit)
	}
}

func TestStartingPodsAreLeftOut(t *testing.T) {
	h := History{Step: time.Minute}
	for i := range 10 {
		h.Points = append(h.Points, Point{At: monday.Add(time.Duration(i) * time.Minute), Total: 1, Pods: float64(2 + min(i/4, 1))})
	}
	if kept := h.Settled(time.Minute).Points; len(kept) != 7 || !kept[4].At.Equal(monday.Add(7*time.Minute)) {
		t.Errorf("kept %v", kept)
	}
}

func TestThePointAfterAFallKeepsTheLoad(t *testing.T) {
	h := History{Step: time.Minute, Points: []Point{{At: monday, Total: 1, Pods: 10}, {At: monday.Add(time.Minute), Total: 0.2, Pods: 2}}}
	if kept := h.Settled(time.Minute).Points; kept[1].perPod() != 0.5 {
		t.Errorf("kept %v", kept)
	}
}

func TestAnIncidentTeachesNothingWhereEvidenceIsThin(t *testing.T) {
	h := History{Step: time.Minute}
	add := func(minutes int, pods, value float64) {
		for range minutes {
			h.Points = append(h.Points, Point{At: now.Add(time.Duration(len(h.Points)-30) * time.Minute), Total: 2.45, Pods: pods, Value: value})
		}
	}
	add(10, 5, 0.6)
	add(8, 7, 0.2)
	before := learner.Learn(h)
	add(6, 7, 1.2)
	during := learner.Learn(h)
	add(6, 9, 0.1)
	if after := learner.Learn(h); before.Evidence != schedule.Measured || during.Limit != before.Limit || after.Limit != before.Limit {
		t.Errorf("the limit went from %g to %g, and then to %g", before.Limit, during.Limit, after.Limit)
	}
}

func TestAStraySampleDoesNotSetTheLimit(t *testing.T) {
	h := History{Step: time.Minute}
	for i := range 200 {
		p := Point{At: now.Add(time.Duration(i-200) * time.Minute), Total: 7, Pods: 10, Value: 1}
		if i < 50 {
			p.Total, p.Value = 4, 0.1
		} else if i == 50 {
			p.Total = 4.1
		}
		h.Points = append(h.Points, p)
	}
	if g := learner.Learn(h); g.Limit < 0.5 || g.Limit > 0.6 {
		t.Errorf("the limit is %g, where it held at 0.4 and broke at 0.7", g.Limit)
	}
}
