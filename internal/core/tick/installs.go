package tick

import (
	"fmt"
	"strings"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/problem"
)

// Two installs cannot read each other's Leases, so they meet in the ConfigMap. The status names the one that scales.
// The other stands aside and writes a question now and then, which the first answers in the status for as long as it runs.
// These are in intervals.
const (
	askEvery = 20
	patience = 8
)

// A question is the last one that this install asked, with the answer that stood then.
type question struct {
	at     time.Time
	answer string
}

// standsAside is true while another install scales the workload.
func (t *tick) standsAside() bool {
	owner, own, last := t.Status.Install, t.Install.Namespace, t.memory.question
	asked, waited := !last.at.IsZero(), t.now.Sub(last.at)
	if owner == "" || owner == own || asked && t.Status.Answered == last.answer && waited >= patience*t.Install.Interval {
		t.claim()
		return false
	}
	t.memory.state = decide.State{}
	t.problems.Add(problem.OtherInstall.Because(fmt.Sprintf("the install in %s scales it, so the one in %s stands aside", owner, own)).About("aside"))
	t.warnOfProblems()
	due := t.ConfigMap.Exists && (!asked || waited >= askEvery*t.Install.Interval)
	if due && t.write(Write{Kind: Ask, Message: t.now.UTC().Format(time.RFC3339Nano) + " " + own}) {
		t.memory.question = question{t.now, t.Status.Answered}
	}
	return true
}

func (t *tick) claim() {
	own := t.Install.Namespace
	t.next.Install, t.next.Answered = own, t.ConfigMap.Question
	if t.Status.Install == own {
		t.memory.question = question{}
	}
	stamp, rival, found := strings.Cut(t.ConfigMap.Question, " ")
	if !found || rival == own {
		return
	}
	if asked, err := time.Parse(time.RFC3339Nano, stamp); err == nil && t.now.Sub(asked) < 2*askEvery*t.Install.Interval {
		t.problems.Add(problem.OtherInstall.Because(fmt.Sprintf("the install in %s also serves it, and stands aside for the one in %s", rival, own)))
	}
}
