package schedule

import (
	"fmt"
	"math"
)

// An Evidence says what a guard's limit, or a worker's capacity, rests on.
type Evidence string

// The kinds of evidence.
const (
	// Measured means that the guard held below the limit and broke above it, or that pods were full while work waited.
	Measured Evidence = "Measured"
	// LowerBound means that no load has broken it, so that the limit is a little past what it has held at.
	LowerBound Evidence = "LowerBound"
	// NoEvidence means that it has had no value that load could explain.
	NoEvidence Evidence = "None"
)

// A Guard is what history says of the load that one Ready pod can take while a guard holds. Loads are in the target's unit.
type Guard struct {
	// Setting is the guard as it was written.
	Setting  string   `json:"setting"`
	Evidence Evidence `json:"evidence"`
	// Limit may be zero with NoEvidence.
	Limit float64 `json:"limit,omitempty"`
	// Held is the highest load at which it has held for a while, since the last release. Load does not explain a break below that.
	Held float64 `json:"held,omitempty"`
	// Curve is for display, in rising order of load.
	Curve []GuardPoint `json:"curve,omitempty"`
}

// A GuardPoint is the guard's mean value at about one load.
type GuardPoint struct {
	Load  float64 `json:"load"`
	Value float64 `json:"value"`
}

// Fullest returns the most load that is planned for a pod, or zero where nothing is known.
func (g *Guard) Fullest() float64 {
	if g.Evidence == Measured {
		return 0.95 * g.Limit
	}
	return g.Limit
}

func (g *Guard) sound() bool {
	return g.Limit >= 0 && g.Held >= 0 && (g.Limit > 0 || g.Evidence == NoEvidence)
}

// Capacity returns the load past which a pod serves badly: its request, or a measured limit if that is less.
func (t Target) Capacity() float64 {
	if t.Guard == nil || t.Guard.Evidence != Measured {
		return t.Request
	}
	// A guard must leave a pod some room for load.
	return math.Min(t.Request, math.Max(t.Guard.Limit, t.FixedPart+0.1*t.Request))
}

// Limit says in a sentence what one pod can take, by the target's guard or backlog. It is empty where there is neither.
func (t Target) Limit() string {
	if t.Backlog != nil {
		return t.throughput()
	}
	g := t.Guard
	if g == nil {
		return ""
	}
	load := t.Format(g.Limit) + " of " + t.Name + " a pod"
	if t.Name == "cpu" {
		load += fmt.Sprintf(", which is %.0f%% of the request", 100*g.Limit/t.Request)
	}
	switch {
	case g.Evidence == Measured:
		return fmt.Sprintf("%s has a measured limit: it breaks above %s", g.Setting, load)
	case g.Evidence == LowerBound:
		return fmt.Sprintf("%s has only a lower bound, as no load has broken it: for now the limit is %s", g.Setting, load)
	case g.Limit > 0:
		return fmt.Sprintf("nothing is known of what load breaks %s, so the limit stays at %s", g.Setting, load)
	}
	return fmt.Sprintf("nothing is known of what load breaks %s, so pods run no fuller than at a fixed target", g.Setting)
}
