package settings

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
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

// IsAuto reports whether Tidetable chooses the headroom of CPU.
func (s Settings) IsAuto() bool {
	return slices.ContainsFunc(s.Targets, func(t Target) bool { return t.Auto })
}

// fitToMaxUtilization keeps the share that stands in for auto within its limit.
func (s *Settings) fitToMaxUtilization() {
	for i, target := range s.Targets {
		if target.Auto {
			s.Targets[i].Share = min(target.Share, s.MaxUtilization)
		}
	}
}
