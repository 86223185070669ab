package schedule

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Auto is the headroom that was chosen for a target, and what that choice rests on. Shares are fractions.
type Auto struct {
	ServiceLevel float64 `json:"serviceLevel"`
	// Utilization is the most of the request that is planned. Guarded means that the guard has lowered it.
	Utilization float64 `json:"utilization"`
	Guarded     bool    `json:"guarded,omitempty"`
	// ChosenAt is when Scale and FloorShare were last worked out.
	ChosenAt time.Time `json:"chosenAt,omitzero"`
	// Scale is the headroom as a multiple of the margin from Expected to Upper.
	Scale float64 `json:"scale"`
	// Headroom is, for each slot, the load that must fit in the requests on top of the expected load, and of live usage.
	Headroom []float64 `json:"headroom,omitempty"`
	// FloorShare is how much of the bursts of earlier days, at about the same hour, must fit as well.
	// Floor is that load for each slot. A stored schedule may hold only the first slots of it.
	FloorShare float64   `json:"floorShare,omitempty"`
	Floor      []float64 `json:"floor,omitempty"`

	// Since is when the workload began to run on a chosen headroom, and Unserved is the share of the
	// last week's demand that has really gone unserved since.
	Since    time.Time `json:"since,omitzero"`
	Unserved float64   `json:"unserved,omitempty"`
	// Demand is that week's load, times the seconds for which it lasted.
	Demand float64 `json:"demand,omitempty"`
	// Replayed is what this headroom would have done on the last week, and Fixed what live usage alone would at Amount.
	Replayed Outcome `json:"replayed"`
	Fixed    Outcome `json:"fixed"`
	// Levels are what this service level, a stricter and a looser one would each take. One that is out of reach is left out.
	Levels []Outcome `json:"levels,omitempty"`
}

// An Outcome is a share of demand served, and the mean replicas that it takes.
type Outcome struct {
	Served   float64 `json:"served"`
	Replicas float64 `json:"replicas"`
}

// HeadroomAt returns a slot's headroom, or zero where there is none.
func (a *Auto) HeadroomAt(slot int) float64 {
	if slot >= len(a.Headroom) {
		return 0
	}
	return a.Headroom[slot]
}

// InReach reports whether the replay could keep the service level.
func (a *Auto) InReach() bool {
	return slices.ContainsFunc(a.Levels, func(o Outcome) bool { return o.Served == a.ServiceLevel })
}

func (a *Auto) sound() bool {
	return a.Utilization >= 0.1 && a.Utilization <= 1 && len(a.Headroom) <= MaxSlots &&
		!slices.ContainsFunc(append([]float64{a.Scale, a.FloorShare}, a.Headroom...), func(v float64) bool { return v < 0 })
}

// Choice says in sentences what headroom was chosen, why, and what other levels would cost. It is empty for a fixed target.
func (t Target) Choice() string {
	a := t.Auto
	if a == nil {
		return ""
	}
	level := func(share float64) string { return fmt.Sprintf("%.5g%%", 100*share) }
	text := fmt.Sprintf("to serve %s of demand, pods run at up to %.0f%% of their request", level(a.ServiceLevel), 100*a.Utilization)
	if t.Guard != nil {
		text = fmt.Sprintf("to keep the guard for %s of demand, each pod takes up to %s", level(a.ServiceLevel), t.Format(a.Utilization*t.Request))
	}
	if t.Backlog != nil {
		text = fmt.Sprintf("to start %s of work in time, pods run at up to %.0f%% of what they can do", level(a.ServiceLevel), 100*a.Utilization)
	}
	if len(a.Headroom) > 0 && slices.Max(a.Headroom) > 0 {
		text += fmt.Sprintf(", and room for %s to %s more %s is kept, going by how load has risen at such times",
			t.Format(slices.Min(a.Headroom)), t.Format(slices.Max(a.Headroom)), t.Name)
	}
	sentences := []string{text}
	if a.FloorShare > 0 {
		sentences = append(sentences, "The hours in which bursts have come have a floor, which is cheaper than a margin for them")
	}
	sentences = append(sentences, fmt.Sprintf("In a replay of the latest history, that serves %.2f%% with %.1f replicas on average, where live usage alone at %.0f%% serves %.2f%% with %.1f",
		100*a.Replayed.Served, a.Replayed.Replicas, 100*t.Amount/t.Request, 100*a.Fixed.Served, a.Fixed.Replicas))
	if !a.InReach() {
		sentences = append(sentences, level(a.ServiceLevel)+" cannot be kept, or only at several times the cost")
	}
	for _, other := range a.Levels {
		if other.Served != a.ServiceLevel {
			sentences = append(sentences, fmt.Sprintf("A level of %s would take %.1f", level(other.Served), other.Replicas))
		}
	}
	if a.Unserved > (1-a.ServiceLevel)/4 {
		sentences = append(sentences, fmt.Sprintf("It aims higher for now, as %.2f%% has really gone unserved", 100*a.Unserved))
	}
	if t.Guard == nil && t.Backlog == nil {
		sentences = append(sentences, "Unserved demand is only a proxy for latency, which the setting guard can watch")
	}
	return strings.Join(sentences, ". ") + "."
}
