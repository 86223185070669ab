package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cluster/store"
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

func (in *inspector) read(now time.Time, d *appsv1.Deployment, record *corev1.ConfigMap) *inspect.Subject {
	serving := in.serving(in.installs, d.Namespace)
	return inspect.Read(now, d, record, serving.config.Install(), in.appliers.of(serving, d.Namespace))
}

// fetch reads a Deployment's ConfigMap.
func (in *inspector) fetch(ctx context.Context, d *appsv1.Deployment) (*inspect.Subject, error) {
	record := &corev1.ConfigMap{}
	if err := in.kube.Get(ctx, recordKey(d), record); apierrors.IsNotFound(err) {
		record = nil
	} else if err != nil {
		return nil, fmt.Errorf("read the schedule of %s/%s: %w", d.Namespace, d.Name, err)
	}
	return in.read(in.env.Now(), d, record), nil
}

func recordKey(d *appsv1.Deployment) client.ObjectKey {
	return client.ObjectKey{Namespace: d.Namespace, Name: store.Name(d.Name)}
}

// eachSubject visits the named Deployments, or with no names those in scope that have a setting or a
// ConfigMap, in no order. A fleet takes two paged lists, and no schedule is kept beyond its visit.
func (in *inspector) eachSubject(ctx context.Context, names []string, visit func(*inspect.Subject)) error {
	if len(names) > 0 {
		deployments, err := in.deployments(ctx, names)
		for i := range deployments {
			s, failure := in.fetch(ctx, &deployments[i])
			if err = errors.Join(err, failure); failure == nil {
				visit(s)
			}
		}
		return err
	}
	unvisited := map[client.ObjectKey]*appsv1.Deployment{}
	listErr := in.eachDeployment(ctx, func(d *appsv1.Deployment) { unvisited[recordKey(d)] = d })
	if len(unvisited) == 0 {
		return listErr
	}
	err := eachPage(ctx, in.cluster, "schedules", func(page *corev1.ConfigMapList) {
		now := in.env.Now()
		for _, record := range page.Items {
			if key := client.ObjectKeyFromObject(&record); unvisited[key] != nil {
				visit(in.read(now, unvisited[key], &record))
				delete(unvisited, key)
			}
		}
	}, client.MatchingLabels{store.ManagedByKey: store.ManagedBy})
	for _, d := range unvisited {
		// After a failed list, a ConfigMap that was not seen may well exist.
		if err == nil && settings.Annotated(d.Annotations) {
			visit(in.read(in.env.Now(), d, nil))
		}
	}
	return errors.Join(listErr, err)
}

// subjects returns, by name, those that are named or else wanted. Any that were read come along with an error.
func (in *inspector) subjects(ctx context.Context, names []string, wanted func(*inspect.Subject) bool) ([]*inspect.Subject, error) {
	var found []*inspect.Subject
	err := in.eachSubject(ctx, names, func(s *inspect.Subject) {
		if len(names) > 0 || wanted(s) {
			found = append(found, s)
		}
	})
	slices.SortFunc(found, func(a, b *inspect.Subject) int {
		return cmp.Or(cmp.Compare(a.Deployment.Namespace, b.Deployment.Namespace), cmp.Compare(a.Deployment.Name, b.Deployment.Name))
	})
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
