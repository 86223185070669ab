package tick

import (
	"fmt"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/problem"
	"github.com/tidetable/tidetable/internal/core/settings/control"
)

// Retell repeats a Warning before the API server, by default after an hour, drops the last.
const Retell = 45 * time.Minute

// A warning is a problem that has had its Event. The first message is kept, so that the status stays as it is.
type warning struct {
	problem.Problem
	at, lastHad time.Time
}

// warnOfProblems puts them in Events and in the status.
func (t *tick) warnOfProblems() {
	t.next.Problems = nil
	if len(t.problems)+len(t.memory.warned) == 0 {
		return
	}
	// A problem that comes and goes is one problem.
	all := slices.DeleteFunc(slices.Clone(t.memory.warned), func(p warning) bool {
		return t.now.Sub(p.at) > Retell || t.now.Sub(p.lastHad) > 10*t.Install.Interval
	})
	for _, p := range t.problems {
		i := slices.IndexFunc(all, func(earlier warning) bool { return earlier.Same(p) })
		if i < 0 {
			i, all = len(all), append(all, warning{Problem: p, at: t.now})
			t.writes = append(t.writes, Write{Kind: Warn, Problem: p})
		}
		all[i].lastHad = t.now
		t.next.Problems = append(t.next.Problems, all[i].Problem)
	}
	t.memory.warned = all
}

// announceChanges follows the status, so that each is announced once, across restarts too.
func (t *tick) announceChanges() {
	was, is := &t.Status, &t.next
	before, after := was.Controls.Each(), is.Controls.Each()
	for _, key := range control.Keys {
		switch old, now := before[key], after[key]; {
		case now.Text == old.Text && now.Expired == old.Expired, now.Problem != "":
		case now.Text == "":
			t.announce("ControlRemoved", key+" was removed")
		case now.Expired:
			t.announce("ControlExpired", fmt.Sprintf("%s=%s has expired and has no effect; remove it, which also lets the same value be set again", key, now.Text))
		default:
			t.announce("ControlSet", is.Controls.Describe(key, func(t time.Time) string { return t.Format(time.RFC3339) }))
		}
	}
	if reason := is.Decision.Reason; reason != was.Decision.Reason && (reason == decide.Observing || reason == decide.ScaledToZero || reason != "" && reason == t.Policy.ScaleRules.NoWrite) {
		t.announce(string(reason), reason.Meaning())
	}
	if is.HPAController != "" && is.HPAController != was.HPAController {
		t.announce("FloorExported", t.hpa().FloorAdvice)
	}
}
