package backtest

import (
	"math"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/decide"
	"github.com/tidetable/tidetable/internal/settings"
)

// An Autoscaler is the spec of a HorizontalPodAutoscaler.
type Autoscaler struct {
	Min, Max int32
	Targets  []settings.Target
	Up, Down Rules
	// NoBehavior is set where the spec has no behavior at all, which Kubernetes limits differently.
	NoBehavior bool
}

// Rules are an HPA's behavior in one direction.
type Rules struct {
	Tolerance     float64
	Stabilisation time.Duration
	// Limits each have Pods or Share. The one that allows most applies, or least if Cautious.
	Limits             []settings.Limit
	Cautious, Disabled bool
}

// NewAutoscaler returns an HPA with Kubernetes' default behavior.
func NewAutoscaler(minimum, maximum int32, targets []settings.Target) Autoscaler {
	const period = 15 * time.Second
	return Autoscaler{
		Min: minimum, Max: maximum, Targets: targets,
		Up:   Rules{Tolerance: 0.1, Limits: []settings.Limit{{Pods: 4, Period: period}, {Share: 1, Period: period}}},
		Down: Rules{Tolerance: 0.1, Stabilisation: 5 * time.Minute, Limits: []settings.Limit{{Share: 1, Period: period}}},
	}
}

// autoscaler is the HPA to compare with: the workload's own, or one with Tidetable's targets and bounds.
func (sc Scenario) autoscaler() Autoscaler {
	if sc.HPA != nil {
		return *sc.HPA
	}
	return NewAutoscaler(sc.Settings.MinReplicas, sc.Settings.MaxReplicas, sc.Settings.Targets)
}

// An hpa is the controller at work on one Autoscaler.
type hpa struct {
	Autoscaler
	world *world
	// highest and lowest stabilise the recommendations. lowest holds them negated.
	highest, lowest peak
	changes         []mark
	started         bool
}

func (w *world) hpa(spec Autoscaler) *hpa { return &hpa{Autoscaler: spec, world: w} }

func (h *hpa) scale(v view) int32 {
	if !h.started {
		// The controller counts the replicas that it finds as its first recommendation.
		h.stabilise(v, v.replicas)
		h.started = true
	}
	// A count outside the bounds goes straight to the nearer one.
	next := min(max(v.replicas, h.Min), h.Max)
	if wanted, ok := h.recommend(v); ok && next == v.replicas {
		next = min(max(h.limit(v, h.stabilise(v, wanted)), h.Min), h.Max)
	}
	if next != v.replicas {
		const longestPeriod = 30 * time.Minute
		h.changes = append(since(h.changes, v.now.Add(-longestPeriod)), mark{v.now, next - v.replicas})
	}
	return next
}

// recommend returns the largest count that a metric asks for. While one is missing, only a rise counts.
func (h *hpa) recommend(v view) (int32, bool) {
	var wanted int32
	var missing int
	for _, target := range h.Targets {
		m := h.world.index(target.Name)
		if math.IsNaN(v.usage[m]) {
			missing++
			continue
		}
		wanted = max(wanted, h.replicasFor(v, target, v.usage[m], h.world.measures[m].Request))
	}
	return wanted, missing == 0 || wanted >= v.replicas
}

func (h *hpa) replicasFor(v view, target settings.Target, usage, request float64) int32 {
	ratioOver := func(pods int32) float64 {
		if target.Share == 0 {
			return usage / float64(pods) / target.Amount
		}
		// Utilisation is a whole percentage.
		return math.Floor(100*usage/(float64(pods)*request)+1e-9) / (100 * target.Share)
	}
	pods := v.ready
	ratio := ratioOver(pods)
	if ratio > 1 && pods < v.replicas {
		// Pods that are starting count as idle, and must not turn a rise into a fall.
		pods = v.replicas
		ratio = max(1, ratioOver(pods))
	}
	if ratio >= 1-h.Down.Tolerance-1e-9 && ratio <= 1+h.Up.Tolerance+1e-9 {
		return v.replicas
	}
	return decide.RoundUp(ratio * float64(pods))
}

func (h *hpa) stabilise(v view, wanted int32) int32 {
	highest := h.highest.add(v.now, wanted, h.Down.Stabilisation)
	if h.NoBehavior {
		return highest
	}
	lowest := -h.lowest.add(v.now, -wanted, h.Up.Stabilisation)
	return min(max(v.replicas, lowest), highest)
}

func (h *hpa) limit(v view, wanted int32) int32 {
	switch {
	case h.NoBehavior:
		return min(wanted, max(2*v.replicas, 4))
	case wanted > v.replicas:
		return min(wanted, v.replicas+h.allowance(v, h.Up, 1))
	case wanted < v.replicas:
		return max(wanted, v.replicas-h.allowance(v, h.Down, -1))
	}
	return wanted
}

// allowance is how far the count may still move in a direction, 1 or -1. Each limit applies to the
// count at the start of its period.
func (h *hpa) allowance(v view, rules Rules, direction int32) int32 {
	if rules.Disabled || len(rules.Limits) == 0 {
		return 0
	}
	var allowances []int32
	for _, limit := range rules.Limits {
		var moved int32
		for _, change := range since(h.changes, v.now.Add(-limit.Period)) {
			moved += change.count
		}
		allowances = append(allowances, max(0, limit.Allowance(v.replicas-moved)-direction*moved))
	}
	if rules.Cautious {
		return slices.Min(allowances)
	}
	return slices.Max(allowances)
}
