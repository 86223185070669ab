package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/cluster/snapshot"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/settings"
)

// An Inspector reads workloads along with their ConfigMaps, and the install that serves each.
type Inspector struct {
	*Cluster
	Env      term.Env
	Installs Installs
	appliers appliers
}

// Inspect connects, and finds the installs and their appliers.
func (f *Flags) Inspect(ctx context.Context, env term.Env) (*Inspector, error) {
	c, err := f.Connect()
	if err != nil {
		return nil, err
	}
	in := &Inspector{Cluster: c, Env: env, Installs: c.findInstalls(ctx)}
	if _, answered := errors.AsType[*apierrors.StatusError](in.Installs.Err); in.Installs.Err != nil && !answered {
		return nil, fmt.Errorf("reach the cluster: %w; check that kubectl works with the same --context", in.Installs.Err)
	}
	in.appliers = c.findAppliers(ctx, in.Installs, env.Now())
	return in, nil
}

func (in *Inspector) read(s *snapshot.Snapshot) *inspect.Subject {
	serving := in.Serving(in.Installs, s.Namespace)
	return inspect.Read(s, serving.Config.Install(), in.ApplierOf(serving, s.Namespace))
}

// Fetch reads a workload's ConfigMap.
func (in *Inspector) Fetch(ctx context.Context, w *workload.Workload) (*inspect.Subject, error) {
	s, err := snapshot.Read(ctx, in.Client, in.Env.Now(), w)
	if err != nil {
		return nil, err
	}
	return in.read(s), nil
}

// EachSubject visits the named workloads, or with no names those in scope that have a setting or a ConfigMap, in no order.
func (in *Inspector) EachSubject(ctx context.Context, names []string, visit func(*inspect.Subject)) error {
	workloads, err := in.Workloads(ctx, names)
	if len(names) > 0 {
		for _, w := range workloads {
			s, failure := in.Fetch(ctx, w)
			err = errors.Join(err, failure)
			if failure == nil {
				visit(s)
			}
		}
		return err
	}
	return errors.Join(err, in.InScope(workloads, func(namespace string, own []*workload.Workload) error {
		return snapshot.Each(ctx, in.Client, in.Env.Now(), namespace, own, func(s *snapshot.Snapshot) {
			if s.Record.Object != nil || s.RecordErr != nil || s.Annotated() {
				visit(in.read(s))
			}
		})
	}))
}

// Subjects returns, by name, those that are named or else wanted. Any that were read come along with an error.
func (in *Inspector) Subjects(ctx context.Context, names []string, wanted func(*inspect.Subject) bool) ([]*inspect.Subject, error) {
	var found []*inspect.Subject
	err := in.EachSubject(ctx, names, func(s *inspect.Subject) {
		if len(names) > 0 || wanted(s) {
			found = append(found, s)
		}
	})
	slices.SortFunc(found, func(a, b *inspect.Subject) int { return a.Compare(b.Ref) })
	return slices.CompactFunc(found, func(a, b *inspect.Subject) bool { return a.Key() == b.Key() }), err
}

// ForEach works on a few subjects at a time.
func ForEach(subjects []*inspect.Subject, work func(int, *inspect.Subject)) {
	var group errgroup.Group
	group.SetLimit(Workers)
	for i, s := range subjects {
		group.Go(func() error {
			work(i, s)
			return nil
		})
	}
	_ = group.Wait()
}

// AddPods gives the subjects their pods, with one list of each namespace in scope.
func (in *Inspector) AddPods(ctx context.Context, subjects []*inspect.Subject) error {
	return in.InScope(workloadsOf(subjects), func(namespace string, own []*workload.Workload) error {
		return workload.AddPods(ctx, in.Client, namespace, own)
	})
}

func workloadsOf(subjects []*inspect.Subject) (workloads []*workload.Workload) {
	for _, s := range subjects {
		workloads = append(workloads, s.Workload)
	}
	return workloads
}

// InspectOne connects, and reads the one workload that is named, if Tidetable has anything to say of it.
func (f *Flags) InspectOne(ctx context.Context, env term.Env, names []string) (*Inspector, *inspect.Subject, error) {
	in, err := f.Inspect(ctx, env)
	if err != nil {
		return nil, nil, err
	}
	found, err := in.Subjects(ctx, names, nil)
	if err != nil {
		return nil, nil, err
	}
	if s := found[0]; s.Record.Object == nil && !s.Managed() {
		return nil, nil, in.ErrNotOptedIn(s)
	}
	return in, found[0], nil
}

// ErrNotOptedIn says how to opt a subject in.
func (f *Flags) ErrNotOptedIn(s *inspect.Subject) error {
	if cause, fix := s.LeftOut(); cause != "" {
		return fmt.Errorf("%s %s: %s", s.Key(), cause, f.FixInSameCluster(fix))
	}
	return fmt.Errorf("%s is not opted in; annotate it or its Namespace with %s%s=true", s.Key(), settings.Prefix, settings.KeyEnabled)
}

// SayNoneFound goes to standard error, as kubectl's does.
func (in *Inspector) SayNoneFound(what string) {
	where := "."
	if in.Namespace != "" {
		where = fmt.Sprintf(" in namespace %s. Add -A for every namespace.", in.Namespace)
	}
	fmt.Fprint(in.Env.Err, term.Fill("", "No "+what+" found"+where))
}

// DoctorHint is the command that looks into the same scope.
func (in *Inspector) DoctorHint() string {
	if in.Namespace == "" {
		return in.InSameCluster(fmt.Sprintf("%s doctor -A", in.Env.Program))
	}
	return in.InSameCluster(fmt.Sprintf("%s doctor -n %s", in.Env.Program, in.Namespace))
}
