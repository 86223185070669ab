package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cluster/snapshot"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/settings"
)

// An inspector reads Deployments along with their ConfigMaps, and the install that serves each.
type inspector struct {
	*cluster
	env      Env
	installs installs
	appliers appliers
}

func (f *clusterFlags) inspect(ctx context.Context, env Env) (*inspector, error) {
	c, err := f.connect()
	if err != nil {
		return nil, err
	}
	in := &inspector{cluster: c, env: env, installs: c.findInstalls(ctx)}
	if _, answered := errors.AsType[*apierrors.StatusError](in.installs.err); in.installs.err != nil && !answered {
		return nil, fmt.Errorf("reach the cluster: %w; check that kubectl works with the same --context", in.installs.err)
	}
	in.appliers = c.findAppliers(ctx, in.installs, env.Now())
	return in, nil
}

func (in *inspector) read(s *snapshot.Snapshot) *inspect.Subject {
	serving := in.serving(in.installs, s.Namespace)
	return inspect.Read(s, serving.config.Install(), in.appliers.of(serving, s.Namespace))
}

// fetch reads a workload's ConfigMap.
func (in *inspector) fetch(ctx context.Context, w *workload.Workload) (*inspect.Subject, error) {
	s, err := snapshot.Read(ctx, in.kube, in.env.Now(), w)
	if err != nil {
		return nil, err
	}
	return in.read(s), nil
}

// eachSubject visits the named workloads, or with no names those in scope that have a setting or a ConfigMap, in no order.
func (in *inspector) eachSubject(ctx context.Context, names []string, visit func(*inspect.Subject)) error {
	workloads, err := in.workloads(ctx, names)
	if len(names) > 0 {
		for _, w := range workloads {
			s, failure := in.fetch(ctx, w)
			if err = errors.Join(err, failure); failure == nil {
				visit(s)
			}
		}
		return err
	}
	return errors.Join(err, in.inScope(workloads, func(namespace string, own []*workload.Workload) error {
		return snapshot.Each(ctx, in.kube, in.env.Now(), namespace, own, func(s *snapshot.Snapshot) {
			if s.Record.Object != nil || s.RecordErr != nil || settings.Annotated(s.Object.GetAnnotations()) {
				visit(in.read(s))
			}
		})
	}))
}

// subjects returns, by name, those that are named or else wanted. Any that were read come along with an error.
func (in *inspector) subjects(ctx context.Context, names []string, wanted func(*inspect.Subject) bool) ([]*inspect.Subject, error) {
	var found []*inspect.Subject
	err := in.eachSubject(ctx, names, func(s *inspect.Subject) {
		if len(names) > 0 || wanted(s) {
			found = append(found, s)
		}
	})
	slices.SortFunc(found, func(a, b *inspect.Subject) int { return a.Compare(b.Ref) })
	return slices.CompactFunc(found, func(a, b *inspect.Subject) bool { return a.Key() == b.Key() }), err
}

// subject returns the one Deployment that is named, if Tidetable has anything to say of it.
func (in *inspector) subject(ctx context.Context, names []string) (*inspect.Subject, error) {
	found, err := in.subjects(ctx, names, nil)
	if err != nil {
		return nil, err
	}
	if s := found[0]; s.Record.Object == nil && !s.Managed() {
		return nil, errNotOptedIn(s)
	}
	return found[0], nil
}

func errNotOptedIn(s *inspect.Subject) error {
	return fmt.Errorf("%s is not opted in; annotate it with %s%s=true", s.Key(), settings.Prefix, settings.KeyEnabled)
}

// sayNoneFound goes to standard error, as kubectl's does.
func (in *inspector) sayNoneFound(what string) {
	where := "."
	if in.namespace != "" {
		where = fmt.Sprintf(" in namespace %s. Add -A for every namespace.", in.namespace)
	}
	fmt.Fprint(in.env.Err, fill("", "No "+what+" found"+where))
}

// doctorHint is the command that looks into the same scope.
func (in *inspector) doctorHint() string {
	if in.namespace == "" {
		return in.inSameCluster(fmt.Sprintf("%s doctor -A", in.env.Program))
	}
	return in.inSameCluster(fmt.Sprintf("%s doctor -n %s", in.env.Program, in.namespace))
}
