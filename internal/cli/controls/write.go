package controls

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cli/kube"
	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/core/decide"
)

// defaultWait is how long the applier is given to answer, without --wait.
const defaultWait = 5 * time.Second

// controlFlags are what pin, pause, rollback and resume share.
type controlFlags struct {
	kube.Flags
	output term.OutputFlag
	dryRun term.DryRunFlag
	all    bool
	wait   time.Duration
	// clears is set for resume, which also serves a workload that is no longer opted in.
	clears bool
}

// An edit is what a command does to one workload's controls.
type edit struct {
	// values are absolute, so that they mean the same whenever the applier reads them. An empty one removes its key.
	values           map[string]string
	outcome, warning string
}

// A controlResult is what became of one workload.
type controlResult struct {
	Namespace   string            `json:"namespace"`
	Kind        string            `json:"kind"`
	Name        string            `json:"name"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Changed     bool              `json:"changed"`
	DryRun      bool              `json:"dryRun,omitempty"`
	Warning     string            `json:"warning,omitempty"`
	Error       string            `json:"error,omitempty"`
	// TakenUp is set once the applier's status shows the annotations, and Decision is what it then decided.
	TakenUp  bool            `json:"takenUp"`
	Decision decide.Decision `json:"decision,omitzero"`

	subject *inspect.Subject
	outcome string
}

func (f *controlFlags) register(cmd *cobra.Command) {
	f.Register(cmd)
	f.RegisterMany(cmd)
	f.output.Register(cmd)
	f.dryRun.Register(cmd)
	cmd.Flags().BoolVar(&f.all, "all", false, "every opted-in workload of the namespace")
	cmd.Flags().DurationVar(&f.wait, "wait", 0, "exit with 3 unless the applier takes it up within this time")
	cmd.ValidArgsFunction = f.CompleteNames
}

// run edits every workload that was asked for. One that fails does not stop the others.
func (f *controlFlags) run(ctx context.Context, env term.Env, names []string, plan func(*inspect.Subject) (edit, error)) error {
	if many := f.all || f.AllNamespaces || f.Selector != ""; many == (len(names) > 0) {
		return errors.New("say which workloads: either by name, or with -l, --all or -A")
	}
	in, err := f.Inspect(ctx, env)
	if err != nil {
		return err
	}
	subjects, readErr := in.Subjects(ctx, names, func(s *inspect.Subject) bool {
		return f.clears && len(s.Controls.Each()) > 0 || !f.clears && s.Managed()
	})
	if len(subjects) == 0 {
		return f.noneFound(in, readErr)
	}
	results := make([]*controlResult, len(subjects))
	kube.ForEach(subjects, func(i int, s *inspect.Subject) { results[i] = f.write(ctx, in, s, plan) })
	failure := errors.Join(readErr, f.report(env, results))
	late := f.confirm(ctx, in, names, results)
	// A failure outranks the applier's silence, in the exit code too.
	return cmp.Or(errors.Join(failure, term.PrintResult(env.Out, f.output, term.ListOf(results), func() string { return "" })), late)
}

// noneFound fails, so that a mistyped selector does not pass for a fleet that was taken in hand.
func (f *controlFlags) noneFound(in *kube.Inspector, err error) error {
	switch {
	case err != nil:
		return err
	case !f.clears:
		return errors.New("no opted-in workload matches, so nothing was changed; check -n and -l")
	}
	in.SayNoneFound("pins, pauses or rollbacks")
	return term.PrintResult(in.Env.Out, f.output, term.ListOf([]controlResult{}), func() string { return "" })
}

// write plans again after a conflict, since the planner may have changed what previous means.
func (f *controlFlags) write(ctx context.Context, in *kube.Inspector, s *inspect.Subject, plan func(*inspect.Subject) (edit, error)) *controlResult {
	w := s.Workload
	result := &controlResult{Namespace: w.Namespace, Kind: w.Kind.Kind, Name: w.Name, DryRun: f.dryRun != term.DryRunNone, subject: s}
	// A list does not show a namesake, so a ConfigMap that seems to be missing is read again too.
	stale := s.Record.Object == nil
	err := retry.RetryOnConflict(wait.Backoff{Steps: 10, Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 0.5}, func() (err error) {
		if stale {
			if s, err = in.Fetch(ctx, w); err != nil {
				return err
			}
		}
		switch stale = true; {
		case s.RecordErr != nil:
			return s.RecordErr
		case !s.Managed() && !f.clears:
			return in.ErrNotOptedIn(s)
		}
		e, err := plan(s)
		if err != nil {
			return err
		}
		result.Annotations, result.outcome, result.Warning, result.Changed = e.values, e.outcome, e.warning, !holds(s.ControlAnnotations, e.values)
		if !result.Changed || f.dryRun == term.DryRunClient {
			return nil
		}
		return f.setControls(ctx, in.Client, s, e.values)
	})
	if err != nil {
		return &controlResult{Namespace: w.Namespace, Kind: w.Kind.Kind, Name: w.Name, DryRun: result.DryRun, Error: err.Error(), subject: result.subject}
	}
	return result
}

func holds(annotations, values map[string]string) bool {
	for key, want := range values {
		if got, set := annotations[key]; got != want || set != (want != "") {
			return false
		}
	}
	return true
}

// setControls makes the ConfigMap if need be, so that a workload can be paused before the applier first sees it.
func (f *controlFlags) setControls(ctx context.Context, kube client.Client, s *inspect.Subject, values map[string]string) (err error) {
	if f.dryRun == term.DryRunServer {
		kube = client.NewDryRunClient(kube)
	}
	record := s.Record
	if record.Object == nil {
		if record, err = store.Ensure(ctx, kube, kube, s.Object, values); err != nil || holds(record.Object.Annotations, values) {
			return err
		}
	}
	return record.SetControls(ctx, kube, values)
}

// report prints a line for each workload, and returns the failures.
func (f *controlFlags) report(env term.Env, results []*controlResult) error {
	var failures []string
	for _, r := range results {
		key := r.subject.Key()
		if r.Error != "" {
			failures = append(failures, key+": "+strings.TrimPrefix(r.Error, key+" is "))
			continue
		}
		line := key + " " + r.outcome
		if !r.Changed && !f.clears {
			line += " (unchanged)"
		}
		if !f.output.ForMachine() {
			fmt.Fprint(env.Out, term.Printable(term.Fill("", line+f.dryRun.Suffix())))
		}
		if r.Warning != "" {
			term.Warn(env, key+": "+r.Warning)
		}
	}
	switch {
	case len(failures) == 0:
		return nil
	case len(results) > 1:
		failures = slices.Insert(failures, 0, fmt.Sprintf("%d of %d workloads were left as they were:", len(failures), len(results)))
	}
	return errors.New(strings.Join(failures, "\n  "))
}
