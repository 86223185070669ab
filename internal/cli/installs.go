package cli

import (
	"cmp"
	"context"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/applier"
	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cluster/config"
)

// usualNamespace is where an install is looked for by someone who may not list the whole cluster.
const usualNamespace = "tidetable"

// An install is known by its configuration.
type install struct {
	config config.Config
	// home is the ConfigMap that the configuration came from, or nil. err says why that cannot be parsed.
	home *corev1.ConfigMap
	err  error
}

// installs are those that were found. With err set, there may be others.
type installs struct {
	found []install
	err   error
}

// guesses are the namespaces to look in, when the whole cluster cannot be listed.
func (c *cluster) guesses() []string {
	return slices.Compact([]string{cmp.Or(c.namespace, usualNamespace), usualNamespace})
}

func (c *cluster) findInstalls(ctx context.Context) installs {
	var all installs
	selector, _ := labels.Parse(config.Selector)
	look := func(namespace string) error {
		var list corev1.ConfigMapList
		err := c.kube.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: selector})
		for _, home := range list.Items {
			parsed, err := config.ParsePublic([]byte(home.Data[config.Key]))
			all.found = append(all.found, install{parsed, &home, err})
		}
		return err
	}
	if all.err = look(""); apierrors.IsForbidden(all.err) {
		for _, namespace := range c.guesses() {
			_ = look(namespace)
		}
	}
	return all
}

// serving returns the install for a namespace, or one with no home and the defaults, with the flags on top.
func (c *cluster) serving(all installs, namespace string) install {
	i := slices.IndexFunc(all.found, func(in install) bool { return in.err == nil && in.config.Serves(namespace) })
	if i < 0 {
		return c.withFlags(install{config: config.Default()})
	}
	return c.withFlags(all.found[i])
}

func (c *cluster) withFlags(in install) install {
	if c.given != nil {
		in.config = *c.given
	}
	if c.prometheusURL != "" {
		in.config.Prometheus.URL, in.config.Prometheus.LiveURL = c.prometheusURL, ""
	}
	return in
}

// installConfig returns --config, else the configuration of the install that serves the namespace,
// else the defaults. home is that install's ConfigMap, or nil.
func (c *cluster) installConfig(ctx context.Context) (cfg config.Config, home *corev1.ConfigMap, err error) {
	in := c.serving(c.findInstalls(ctx), c.namespace)
	return in.config, in.home, ctx.Err()
}

// appliers are what the Leases say, by namespace. One that could not be read has no entry.
type appliers map[string]inspect.Applier

func (c *cluster) findAppliers(ctx context.Context, all installs, now time.Time) appliers {
	found := appliers{}
	namespaces := c.guesses()
	for _, in := range all.found {
		namespaces = append(namespaces, in.home.Namespace)
	}
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(namespaces))) {
		var lease coordinationv1.Lease
		installed := slices.ContainsFunc(all.found, func(in install) bool { return in.home.Namespace == namespace })
		switch err := c.kube.Get(ctx, client.ObjectKey{Namespace: namespace, Name: applier.Component}, &lease); {
		case err == nil:
			found[namespace] = inspect.ReadLease(now, namespace, &lease)
		case apierrors.IsNotFound(err) && installed:
			found[namespace] = inspect.ReadLease(now, namespace, nil)
		}
	}
	return found
}

// of returns an install's applier. With no install to go by, a Lease in a likely place is taken for it.
func (a appliers) of(in install, namespace string) inspect.Applier {
	places := []string{namespace, usualNamespace}
	if in.home != nil {
		places = []string{in.home.Namespace}
	}
	for _, place := range places {
		if found, ok := a[place]; ok {
			return found
		}
	}
	return inspect.Applier{State: inspect.Unseen}
}
