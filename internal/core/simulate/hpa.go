// Package simulate models the HorizontalPodAutoscaler's controller, which Tidetable is compared with.
package simulate

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/settings"
)

// Tick is the time between decisions, the same as the HPA's.
const Tick = 15 * time.Second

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

// A Metric is what the controller reads of one target.
type Metric struct {
	// Usage is the total of the Pods that have a sample, and NaN if none has. Request is their mean.
	Usage, Request float64
	// Unready pods are Pending or starting. Missing ones should have a sample, and have none.
	Pods, Unready, Missing int32
}

// A view is one sync's input.
type view struct {
	now      time.Time
	replicas int32
	metrics  []Metric
}

// An HPA is the controller at work on one Autoscaler.
type HPA struct {
	Autoscaler
	// highest and lowest stabilise the recommendations. lowest holds them negated.
	highest, lowest Peak
	changes         []countAt
	started         bool
}

// Scale is one sync. It takes a metric for each target.
func (h *HPA) Scale(now time.Time, replicas int32, metrics []Metric) int32 {
	v := view{now, replicas, metrics}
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
		h.changes = append(since(h.changes, v.now.Add(-longestPeriod)), countAt{v.now, next - v.replicas})
	}
	return next
}

// recommend returns the largest count that a metric asks for. While one is missing, only a rise counts.
func (h *HPA) recommend(v view) (int32, bool) {
	var wanted int32
	var missing int
	for i, target := range h.Targets {
		if m := v.metrics[i]; math.IsNaN(m.Usage) {
			missing++
		} else {
			wanted = max(wanted, h.replicasFor(v.replicas, target, m))
		}
	}
	return wanted, missing == 0 || wanted >= v.replicas
}

func (h *HPA) replicasFor(replicas int32, target settings.Target, m Metric) int32 {
	ratioOf := func(usage float64, pods int32) float64 {
		if target.Share == 0 {
			return usage / float64(pods) / target.Amount
		}
		// Utilisation is a whole percentage.
		return math.Floor(100*usage/(float64(pods)*m.Request)+1e-9) / (100 * target.Share)
	}
	// Pods without a sample count against the change, and never turn it round.
	pods := m.Pods
	ratio, low, high := ratioOf(m.Usage, pods), int32(0), int32(math.MaxInt32)
	switch {
	case ratio > 1 && m.Unready+m.Missing > 0:
		pods += m.Unready + m.Missing
		ratio, low = max(1, ratioOf(m.Usage, pods)), replicas
	case ratio < 1 && m.Missing > 0:
		pods += m.Missing
		full := cmp.Or(target.Amount, max(1, target.Share)*m.Request)
		ratio, high = min(1, ratioOf(m.Usage+float64(m.Missing)*full, pods)), replicas
	}
	if ratio >= 1-h.Down.Tolerance-1e-9 && ratio <= 1+h.Up.Tolerance+1e-9 {
		return replicas
	}
	return min(max(decide.RoundUp(ratio*float64(pods)), low), high)
}

func (h *HPA) stabilise(v view, wanted int32) int32 {
	highest := h.highest.Add(v.now, wanted, h.Down.Stabilisation)
	if h.NoBehavior {
		return highest
	}
	lowest := -h.lowest.Add(v.now, -wanted, h.Up.Stabilisation)
	return min(max(v.replicas, lowest), highest)
}

func (h *HPA) limit(v view, wanted int32) int32 {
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
func (h *HPA) allowance(v view, rules Rules, direction int32) int32 {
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
