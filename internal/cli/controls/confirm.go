package controls

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cli/kube"
	"github.com/tidetable/tidetable/internal/cli/term"
)

// confirm waits for the applier's status to show what was written, and says whether it did.
func (f *controlFlags) confirm(ctx context.Context, in *kube.Inspector, names []string, results []*controlResult) error {
	var awaited []*controlResult
	pending := map[string]*controlResult{}
	for _, r := range results {
		if r.DryRun || len(r.Annotations) == 0 || !r.subject.Managed() {
			continue
		}
		// Without --wait, nobody is kept waiting for an applier that is known to be gone.
		awaited = append(awaited, r)
		if r.subject.Applier.State != inspect.Absent || f.wait > 0 {
			pending[r.subject.Key()] = r
		}
	}
	if len(pending) > 0 {
		_ = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, cmp.Or(max(f.wait, 0), defaultWait), true, func(context.Context) (bool, error) {
			// A look that has begun is finished, since at a large fleet one can outlast the wait.
			look(ctx, in, names, pending)
			return len(pending) == 0, nil
		})
	}
	late := slices.DeleteFunc(slices.Clone(awaited), func(r *controlResult) bool { return r.TakenUp })
	if len(late) == 0 {
		if len(awaited) > 0 && !f.output.ForMachine() {
			fmt.Fprint(in.Env.Out, term.Printable(term.Fill("", describeTakenUp(awaited))))
		}
		return nil
	}
	message := describeNotTakenUp(in, late, len(awaited))
	if f.wait > 0 {
		return term.ExitWith(term.ExitNotTakenUp, errors.New(message))
	}
	term.Warn(in.Env, message)
	return nil
}

// look drops from pending those that have been taken up. A failed read leaves them for the next look.
func look(ctx context.Context, in *kube.Inspector, names []string, pending map[string]*controlResult) {
	see := func(s *inspect.Subject) {
		r, taken := pending[s.Key()], map[string]string{}
		for key, written := range s.Status.Controls.Each() {
			taken[key] = written.Text
		}
		if r != nil && s.Status.Format > 0 && holds(taken, r.Annotations) && r.answeredBy(s) {
			r.TakenUp, r.Decision, r.subject = true, s.Status.Decision, s
			delete(pending, s.Key())
		}
	}
	if len(pending) > kube.Workers && len(names) == 0 {
		_ = in.EachSubject(ctx, nil, see)
		return
	}
	for _, r := range slices.Collect(maps.Values(pending)) {
		if s, err := in.Fetch(ctx, r.subject.Workload); err == nil {
			see(s)
		}
	}
}

// answeredBy is false where a status may only happen to agree, as one that never saw a pause does with its removal.
func (r *controlResult) answeredBy(s *inspect.Subject) bool {
	return s.Applier.State == inspect.Running || s.Record.StatusText() != r.subject.Record.StatusText() || s.Applier.State == inspect.Unknown && !r.Changed
}

func describeTakenUp(results []*controlResult) string {
	d := results[0].Decision
	switch {
	case len(results) > 1:
		return fmt.Sprintf("The applier took it up for %d workloads.", len(results))
	case !d.Write:
		return fmt.Sprintf("The applier took it up: %s.", d.Reason.Meaning())
	case results[0].subject.Status.HPA != "":
		return fmt.Sprintf("The applier took it up: the HPA's minimum is %d (%s).", d.Replicas, d.Reason)
	}
	return fmt.Sprintf("The applier took it up: %s, as %s.", term.Counted(int(d.Replicas), "replica"), results[0].subject.Outcome())
}

func describeNotTakenUp(in *kube.Inspector, late []*controlResult, of int) string {
	s := late[0].subject
	text := "it is written, but the applier has not taken it up"
	if of > 1 {
		text = fmt.Sprintf("the applier has not taken up %d of %d, such as %s", len(late), of, s.Key())
	}
	if s.Applier.State == inspect.Absent {
		return fmt.Sprintf("%s: %s. Until one runs, use kubectl scale; see %s", text, s.Applier.Absence(in.Env.Now()), in.DoctorHint())
	}
	return fmt.Sprintf("%s; run %s", text, in.DoctorHint())
}
