package score

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/schedule"
)

var monday = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

// used is 3 cores on 4 pods of one, with 5 cores from noon for 10 minutes. On Tuesday there is no data from 02:00 to 05:00.
func used(from, to time.Time) load.History {
	h := load.History{Start: from, Step: time.Minute}
	for at := from; at.Before(to); at = at.Add(time.Minute) {
		point := load.Point{Total: 3, Pods: 4, Known: true}
		if at.Hour() == 12 && at.Minute() < 10 {
			point.Total = 5
		}
		if age := at.Sub(monday); age >= 26*time.Hour && age < 29*time.Hour {
			point = load.Point{}
		}
		h.Points = append(h.Points, point)
	}
	return h.Trimmed()
}

// keep plans every so often, with history two minutes late. Each plan expects 3.3 cores, and the replay has 10 pods.
func keep(t testing.TB, span, every time.Duration, observing bool) Ledger {
	l := NewLedger(monday.Add(-time.Second))
	var last *schedule.Schedule
	for now := monday.Add(-time.Second); now.Before(monday.Add(span + every)); now = now.Add(every) {
		end := slices.MinFunc([]time.Time{now.Truncate(time.Minute).Add(-2 * time.Minute), monday.Add(span)}, time.Time.Compare)
		history := used(now.Add(-every-6*time.Hour).Truncate(time.Minute), end)
		l.Enter(News{Now: now, Schedule: last, Usage: []Usage{{Target: "cpu", Request: 1, History: history}}, Pod: Size{1, 2}, Observing: observing},
			func(_, _ time.Time) []Replayed { return []Replayed{{math.NaN(), 10, 10}} })
		last = &schedule.Schedule{
			PlannedAt: now, Trusted: true, Start: now.Truncate(SlotStep), Step: schedule.Duration{Duration: SlotStep}, Replicas: slices.Repeat([]int32{4}, 576),
			Targets: []schedule.Target{{Name: "cpu", Expected: slices.Repeat([]float64{3.3}, 576), Upper: slices.Repeat([]float64{4}, 576)}},
		}
	}
	data, err := json.Marshal(l)
	if err == nil {
		l, err = ParseLedger(data)
	}
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestALedgerAddsUpWhateverThePlannersPeriod(t *testing.T) {
	for _, every := range []time.Duration{time.Minute, 15 * time.Minute, 7 * time.Hour} {
		l := keep(t, 2*day+3*time.Minute, every, false)
		rows := l.Rows(monday)
		total := rows[0].Plus(rows[1].Tally)
		for what, c := range map[string][2]float64{
			"hours": {total.Hours, 45}, "missing on Monday": {rows[0].Missing, 0}, "missing on Tuesday": {rows[1].Missing, 3},
			"core-hours": {total.Ours.CoreHours, 180}, "GiB-hours": {total.Ours.GiBHours, 360}, "the rival's": {total.Replaced.CoreHours, 450},
			"used": {total.UsedCoreHours, 135 + 2.0/3}, "unserved": {total.Ours.Unserved, 1.0 / 3}, "minutes short": {total.Ours.MinutesShort, 20},
			"hours forecast": {total.Forecast.Hours, 45}, "hours held": {total.Forecast.Held, 45 - 1.0/3}, "error": {total.Forecast.Error, 0.3*45 + 1.4/3},
		} {
			if math.Abs(c[0]-c[1]) > 1e-6 {
				t.Errorf("every %s, %s: got %g, want %g", every, what, c[0], c[1])
			}
		}
		if got, want := l.SlotAt(monday.Add(12*time.Hour)), (Slot{true, 5, 4, 10, 3.3, 4, 4}); got != want {
			t.Errorf("every %s, noon is %+v, want %+v", every, got, want)
		}
	}
}

func TestInObserveModeTidetableIsTheReplay(t *testing.T) {
	total := keep(t, day, time.Hour, true).Total(monday)
	if c := Compare(total.Replaced, total.Ours, Prices{CoreHour: 0.5}); total.Observed != total.Hours || math.Abs(*c.SavedCost+72) > 0.2 || c.Tidetable.Served != 1 {
		t.Errorf("got %+v", c)
	}
}

func TestALedgerIsBounded(t *testing.T) {
	l := keep(t, 110*day, day, false)
	for i := range 2 * KeptChanges {
		l.Note([]Change{{At: monday.Add(time.Duration(i) * time.Minute), Reason: decide.Scheduled}})
	}
	if len(l.Days) < 90 || len(l.Days) > KeptDays || len(l.Changes) != KeptChanges || !l.SlotAt(l.Until.Add(-7*day)).Known || l.SlotAt(l.Until.Add(-9*day)).Known {
		t.Errorf("it holds %d days, %d slots and %d changes", len(l.Days), len(l.Slots), len(l.Changes))
	}
}

func TestAChangeStandsUntilTheNextUnlessSomeWereLost(t *testing.T) {
	var l Ledger
	changes := []Change{{At: monday, Replicas: 3}, {At: monday.Add(time.Hour), From: 3, Replicas: 5}, {At: monday.Add(2 * time.Hour), From: 9, Replicas: 2}}
	l.Note(changes[:2])
	l.Note(changes)
	for minutes, want := range map[time.Duration]int32{-1: 0, 0: 3, 59: 3, 61: 0, 500: 2} {
		if got, ok := l.ChangeAt(monday.Add(minutes * time.Minute)); ok != (want > 0) || ok && got.Replicas != want {
			t.Errorf("after %d minutes: %+v, %t; want %d", minutes, got, ok, want)
		}
	}
}

func TestANewerLedgerIsNotRead(t *testing.T) {
	if _, err := ParseLedger([]byte(`{"days": "elsewhere", "format": 2}`)); !errors.Is(err, ErrNewerFormat) {
		t.Errorf("got %v", err)
	}
}

func FuzzParseLedger(f *testing.F) {
	seed, _ := json.Marshal(keep(f, time.Hour, 15*time.Minute, false))
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		l, err := ParseLedger(data)
		if err != nil {
			return
		}
		now := monday.Add(2 * time.Hour)
		l.Enter(News{Now: now, Usage: []Usage{{Target: "cpu", Request: 1, History: used(monday, now)}}}, func(_, _ time.Time) []Replayed { return nil })
		if len(l.Slots) > KeptSlots || len(l.Rows(time.Time{})) > KeptDays {
			t.Errorf("it has grown to %d slots and %d rows", len(l.Slots), len(l.Rows(time.Time{})))
		}
	})
}
