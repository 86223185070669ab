package settings

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"time"
)

// A Backlog is a named query of waiting work, in its target's unit times seconds, and how long that may wait. The zero Backlog is none.
type Backlog struct {
	// Text is the setting as it was written.
	Text, Query string
	Within      time.Duration
}

var backlogForm = regexp.MustCompile(`^([\w.-]+)\s+within\s+(\S+)$`)

func parseBacklog(text string) (Backlog, error) {
	parts := backlogForm.FindStringSubmatch(text)
	if parts == nil {
		return Backlog{}, errors.New("write a named query and how long its work may wait, such as: queue within 1m")
	}
	within, err := parseBetween(parts[2], time.Second, 24*time.Hour)
	if err != nil {
		return Backlog{}, err
	}
	return Backlog{text, parts[1], within}, nil
}

// Objective returns the named query of the guard or of the backlog, or "". A workload has at most one of them.
func (s Settings) Objective() string { return cmp.Or(s.Guard.Query, s.Backlog.Query) }

// fitToBacklog takes the amount of the first named target for what a pod can do, and has its headroom chosen.
func (s *Settings) fitToBacklog() {
	if s.Backlog.Query == "" {
		return
	}
	// Work that may wait needs no room in each pod.
	if !s.SetsMaxUtilization() {
		s.MaxUtilization = 1
	}
	if i := slices.IndexFunc(s.Targets, func(t Target) bool { return !IsBuiltIn(t.Name) }); i >= 0 && !s.IsAuto() {
		s.Targets = slices.Clone(s.Targets)
		t := &s.Targets[i]
		t.Auto, t.Capacity, t.Amount = true, t.Amount, standInShare*t.Amount
	}
}

// MayBeABacklog is true of a plain target whose query could be a queue's length.
func (s Settings) MayBeABacklog(target string) bool {
	return target != s.AutoTarget() && slices.Contains(s.install.Gauges, target)
}
