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

// standsAside is true while another install scales the Deployment.
func (a *Applier) standsAside(ctx context.Context, t *tick) (bool, error) {
	owner := t.stored.Install
	answered, waited := t.stored.Answered != t.question.answer, t.now.Sub(t.question.at)
	if owner == "" || owner == a.Install || !t.question.at.IsZero() && !answered && waited >= patience*a.Interval {
		a.claim(t)
		return false, nil
	}
	t.state = decide.State{}
	a.exchange(t.tracker, nil)
	t.warn(otherInstall, "aside", fmt.Sprintf("the install in %s scales it, so the one in %s stands aside; %s", owner, a.Install, onlyOne))
	a.tellProblems(ctx, t)
	a.export(t.tracker, &snapshot{aside: true, problems: t.status.Problems})
	if t.record.Object == nil || !t.question.at.IsZero() && waited < askEvery*a.Interval {
		return true, nil
	}
	read := t.record.Object
	err := t.record.Ask(ctx, a.Kube, t.now.UTC().Format(time.RFC3339Nano)+" "+a.Install)
	if err == nil {
		t.question = question{t.now, t.stored.Answered}
		t.wroteOver(read)
	}
	return true, err
}

const onlyOne = "uninstall one, or give each its own namespaces in the chart's values"

func (a *Applier) claim(t *tick) {
	if t.status.Install, t.status.Answered = a.Install, t.record.Question(); t.stored.Install == a.Install {
		t.question = question{}
	}
	stamp, rival, _ := strings.Cut(t.status.Answered, " ")
	if asked, err := time.Parse(time.RFC3339Nano, stamp); err == nil && rival != a.Install && t.now.Sub(asked) < 2*askEvery*a.Interval {
		t.warn(otherInstall, "", fmt.Sprintf("the install in %s also serves it, and stands aside for the one in %s; %s", rival, a.Install, onlyOne))
	}
}
