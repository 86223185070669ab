package inspect

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings/control"
	"github.com/tidetable/tidetable/schedule"
)

// A Revision sums up a stored schedule.
type Revision struct {
	Revision  int       `json:"revision"`
	PlannedAt time.Time `json:"plannedAt"`
	End       time.Time `json:"end,omitzero"`
	Trusted   bool      `json:"trusted"`
	Why       string    `json:"why"`
	Expired   bool      `json:"expired,omitempty"`
	InForce   bool      `json:"inForce,omitempty"`
	// Previous marks the one that a rollback goes to by default.
	Previous bool `json:"previous,omitempty"`
	// Model, WAPE and MAPE are those of the target that is forecast worst. With no Model, nothing was forecast.
	Model string  `json:"model,omitempty"`
	WAPE  float64 `json:"wape"`
	MAPE  float64 `json:"mape"`
	// Low, Mean and Peak are of the slots in the next 24 hours.
	Low  int32   `json:"low,omitempty"`
	Mean float64 `json:"mean,omitempty"`
	Peak int32   `json:"peak,omitempty"`
}

// Describe sums up one of the subject's revisions.
func (s *Subject) Describe(revision *schedule.Schedule) Revision {
	r := Revision{
		Revision: revision.Revision, PlannedAt: revision.PlannedAt.UTC(), Trusted: revision.Trusted, Why: revision.Why,
		Expired: revision.Expired(s.Now),
	}
	r.InForce = !r.Expired && s.Policy.Schedule != nil && s.Policy.Schedule.Revision == revision.Revision
	for _, target := range revision.Targets {
		if target.Validated() && target.WAPE >= r.WAPE {
			r.Model, r.WAPE, r.MAPE = target.Model, target.WAPE, target.MAPE
		}
	}
	var slots []int32
	var total float64
	for i, replicas := range revision.Replicas {
		if revision.SlotStart(i+1).After(s.Now) && revision.SlotStart(i).Sub(s.Now) < 24*time.Hour {
			slots, total = append(slots, replicas), total+float64(replicas)
		}
	}
	if len(revision.Replicas) > 0 {
		r.End = revision.End().UTC()
	}
	if len(slots) > 0 {
		r.Low, r.Peak, r.Mean = slices.Min(slots), slices.Max(slots), math.Round(10*total/float64(len(slots)))/10
	}
	return r
}

// History sums up every revision, oldest first.
func (s *Subject) History() []Revision {
	history, previous := []Revision{}, control.FindPrevious(s.Revisions(), s.Now)
	for _, revision := range slices.Backward(s.Revisions()) {
		r := s.Describe(revision)
		r.Previous = revision == previous
		history = append(history, r)
	}
	return history
}

// Find returns the revision that a number, "newest" or "previous" names.
func (s *Subject) Find(name string) (*schedule.Schedule, error) {
	revisions := s.Revisions()
	if len(revisions) == 0 {
		return nil, fmt.Errorf("%s has no schedule yet; wait for the planner's next run", s.Key())
	}
	number, _ := strconv.Atoi(name)
	found, cause := control.Find(revisions, number), fmt.Sprintf("there is no revision %.40q", name)
	switch name {
	case "newest":
		found = revisions[0]
	case control.Previous:
		found, cause = control.FindPrevious(revisions, s.Now), "no earlier revision differs materially from the newest"
	}
	if found != nil {
		return found, nil
	}
	var numbers []string
	for _, revision := range revisions {
		numbers = append(numbers, strconv.Itoa(revision.Revision))
	}
	return nil, fmt.Errorf("%s; write one of %s", cause, strings.Join(numbers, ", "))
}

// A Difference is a span in which two revisions' counts differ.
type Difference struct {
	From   time.Time `json:"from"`
	To     time.Time `json:"to"`
	Before int32     `json:"before"`
	After  int32     `json:"after"`
}

// Diff returns where two revisions differ from a time on, as far as both have slots. Their steps may differ.
func Diff(before, after *schedule.Schedule, from time.Time) []Difference {
	differences := []Difference{}
	if len(before.Replicas) == 0 || len(after.Replicas) == 0 {
		return differences
	}
	for at := slices.MaxFunc([]time.Time{from, before.Start, after.Start}, time.Time.Compare); ; {
		i, inBefore := before.Slot(at)
		j, inAfter := after.Slot(at)
		if !inBefore || !inAfter {
			return differences
		}
		end := slices.MinFunc([]time.Time{before.SlotStart(i + 1), after.SlotStart(j + 1)}, time.Time.Compare)
		next, n := Difference{at.UTC(), end.UTC(), before.Replicas[i], after.Replicas[j]}, len(differences)
		switch {
		case next.Before == next.After:
		case n > 0 && differences[n-1].To.Equal(at) && differences[n-1].Before == next.Before && differences[n-1].After == next.After:
			differences[n-1].To = next.To
		default:
			differences = append(differences, next)
		}
		at = end
	}
}
