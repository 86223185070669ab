package applier

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
)

const otherInstall = "OtherInstall"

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
func (a *Applier) standsAside(ctx context.Context, t *tick) (bool, error) {
	owner := t.Status.Install
	answered, waited := t.Status.Answered != t.question.answer, t.Now.Sub(t.question.at)
	if owner == "" || owner == a.Install || !t.question.at.IsZero() && !answered && waited >= patience*a.Interval {
		a.claim(t)
		return false, nil
	}
	t.state = decide.State{}
	a.exchange(t.tracker, nil)
	t.warn(otherInstall, "aside", fmt.Sprintf("the install in %s scales it, so the one in %s stands aside; %s", owner, a.Install, onlyOne))
	a.tellProblems(ctx, t)
	a.export(t.tracker, &gauges{aside: true, problems: t.next.Problems})
	if t.Record.Object == nil || !t.question.at.IsZero() && waited < askEvery*a.Interval {
		return true, nil
	}
	read := t.Record.Object
	err := t.Record.Ask(ctx, a.Kube, t.Now.UTC().Format(time.RFC3339Nano)+" "+a.Install)
	if err == nil {
		t.question = question{t.Now, t.Status.Answered}
		t.wroteOver(read)
	}
	return true, err
}

const onlyOne = "uninstall one, or give each its own namespaces in the chart's values"

func (a *Applier) claim(t *tick) {
	if t.next.Install, t.next.Answered = a.Install, t.Record.Question(); t.Status.Install == a.Install {
		t.question = question{}
	}
	stamp, rival, _ := strings.Cut(t.next.Answered, " ")
	if asked, err := time.Parse(time.RFC3339Nano, stamp); err == nil && rival != a.Install && t.Now.Sub(asked) < 2*askEvery*a.Interval {
		t.warn(otherInstall, "", fmt.Sprintf("the install in %s also serves it, and stands aside for the one in %s; %s", rival, a.Install, onlyOne))
	}
}
