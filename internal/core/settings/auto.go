package settings

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/tidetable/tidetable/schedule"
)

// A Guard is a named query that tells whether the service is good, and its limit. The zero Guard is none.
type Guard struct {
	// Text is the setting as it was written.
	Text, Query string
	Limit       float64
	// Above is set where the query must stay above its limit.
	Above bool
}

var guardForm = regexp.MustCompile(`^([\w.-]+)\s*([<>])\s*(\d[\d.eE+-]{0,20}|\.\d{1,20})$`)

func parseGuard(text string) (Guard, error) {
	if parts := guardForm.FindStringSubmatch(text); parts != nil {
		if limit, err := strconv.ParseFloat(parts[3], 64); err == nil {
			return Guard{Text: text, Query: parts[1], Limit: limit, Above: parts[2] == ">"}, nil
		}
	}
	return Guard{}, errors.New("write a named query, < or >, and a number in that query's own unit, such as latency<0.25")
}

// Broken reports whether a value of the query is past the limit.
func (g Guard) Broken(value float64) bool {
	if g.Above {
		return value <= g.Limit
	}
	return value >= g.Limit
}

// IsAuto reports whether Tidetable chooses the headroom of a target.
func (s Settings) IsAuto() bool { return s.AutoTarget() != "" }

// AutoTarget returns the name of the target that is auto, or "".
func (s Settings) AutoTarget() string {
	for _, target := range s.Targets {
		if target.Auto {
			return target.Name
		}
	}
	return ""
}

// LearnsCapacity is true where the target that is auto is a named query, which has no request to go by.
func (s Settings) LearnsCapacity() bool { return s.IsAuto() && s.AutoTarget() != CPU }

// WithCapacity gives such a target the amount that goes with the most that a pod can take, which is zero while that is not known.
func (s Settings) WithCapacity(capacity float64) Settings {
	if s.LearnsCapacity() {
		s.Targets = slices.Clone(s.Targets)
		t := &s.Targets[slices.IndexFunc(s.Targets, func(t Target) bool { return t.Auto })]
		t.Amount = standInShare * cmp.Or(t.Capacity, capacity)
	}
	return s
}

// SetsMaxUtilization reports whether someone has said how full pods may be.
func (s Settings) SetsMaxUtilization() bool { return s.SourceOf(keyMaxUtilization) != "" }

// KnownSafe returns the share of a request that a guard's evidence or the owner speaks for, or zero. g may be nil.
func (s Settings) KnownSafe(g *schedule.Guard, request float64) float64 {
	switch {
	case g != nil && g.Evidence == schedule.Measured:
		return g.Fullest() / request
	case s.SetsMaxUtilization():
		return s.MaxUtilization
	case g != nil:
		return g.Held / request
	}
	return 0
}

// fitToMaxUtilization keeps the share that stands in for auto within its limit.
func (s *Settings) fitToMaxUtilization() {
	for i, target := range s.Targets {
		if target.Auto {
			s.Targets[i].Share = min(target.Share, s.MaxUtilization)
		}
	}
}

// limitShare keeps a rise of 30% under the CPU limit, even for pods that are over their target by the default tolerance.
// Usage stops at the limit, so fuller pods would be throttled by a rise that nothing had shown.
const limitShare = 0.72

// Fullest returns the highest share of the request that cpu=auto plans. limit is zero where there is none.
func (s Settings) Fullest(request, limit float64) float64 {
	if limit <= 0 || s.SetsMaxUtilization() {
		return s.MaxUtilization
	}
	// Rounding keeps a limit that just allows max-utilization from changing it.
	return min(s.MaxUtilization, math.Round(1000*limitShare*max(1, limit/request))/1000)
}
