package kube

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
	"github.com/tidetable/tidetable/internal/cluster/workload"
)

// usualNamespace is where an install is looked for by someone who may not list the whole cluster.
const usualNamespace = "tidetable"

// An Install is known by its configuration.
type Install struct {
	Config config.Config
	// ConfigMap is the ConfigMap that the configuration came from, or nil. Err says why that cannot be parsed.
	ConfigMap *corev1.ConfigMap
	Err       error
}

// Installs are those that were found. With Err set, there may be others.
type Installs struct {
	Found []Install
	Err   error
}

// likelyNamespaces are the namespaces to look in, when the whole cluster cannot be listed.
func (c *Cluster) likelyNamespaces() []string {
	return slices.Compact([]string{cmp.Or(c.Namespace, usualNamespace), usualNamespace})
}

// findInstalls looks only once. It also takes up the kinds that the installs add.
func (c *Cluster) findInstalls(ctx context.Context) Installs {
	c.lookOnce.Do(func() {
		c.installs = c.listInstalls(ctx)
		var resources []string
		for _, in := range append(c.installs.Found, c.WithFlags(Install{})) {
			resources = append(resources, in.Config.Scalable...)
		}
		slices.Sort(resources)
		// Where that fails, so does the command's next request.
		c.Lacking, _ = workload.AddScalable(c.REST, slices.Compact(resources))
	})
	return c.installs
}

func (c *Cluster) listInstalls(ctx context.Context) Installs {
	var all Installs
	selector, _ := labels.Parse(config.Selector)
	look := func(namespace string) error {
		var list corev1.ConfigMapList
		err := c.Client.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: selector})
		for _, configMap := range list.Items {
			parsed, err := config.ParsePublic([]byte(configMap.Data[config.Key]))
			// A Service that cannot be read is known by its name.
			_ = parsed.FindPrometheus(ctx, c.Client, configMap.Namespace)
			all.Found = append(all.Found, Install{parsed, &configMap, err})
		}
		return err
	}
	if all.Err = look(""); apierrors.IsForbidden(all.Err) {
		for _, namespace := range c.likelyNamespaces() {
			_ = look(namespace)
		}
	}
	return all
}

// Serving returns the install for a namespace, or one with no ConfigMap and the defaults, with the flags on top.
func (c *Cluster) Serving(all Installs, namespace string) Install {
	i := slices.IndexFunc(all.Found, func(in Install) bool { return in.Err == nil && in.Config.Serves(namespace) })
	if i < 0 {
		return c.WithFlags(Install{Config: config.Default()})
	}
	return c.WithFlags(all.Found[i])
}

// WithFlags lays --config and --prometheus-url over an install.
func (c *Cluster) WithFlags(in Install) Install {
	if c.given != nil {
		in.Config = *c.given
	}
	if c.prometheusURL != "" {
		in.Config.Prometheus.URL, in.Config.Prometheus.LiveURL = c.prometheusURL, ""
	}
	return in
}

// Install returns the one that serves the namespace that was asked for, as Serving does.
func (c *Cluster) Install(ctx context.Context) Install {
	return c.Serving(c.findInstalls(ctx), c.Namespace)
}

// appliers are what the Leases say, by namespace. One that could not be read has no entry.
type appliers map[string]inspect.Applier

func (c *Cluster) findAppliers(ctx context.Context, all Installs, now time.Time) appliers {
	found := appliers{}
	namespaces := c.likelyNamespaces()
	for _, in := range all.Found {
		namespaces = append(namespaces, in.ConfigMap.Namespace)
	}
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(namespaces))) {
		var lease coordinationv1.Lease
		installed := slices.ContainsFunc(all.Found, func(in Install) bool { return in.ConfigMap.Namespace == namespace })
		switch err := c.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: applier.Component}, &lease); {
		case err == nil:
			found[namespace] = inspect.ReadLease(now, namespace, &lease)
		case apierrors.IsNotFound(err) && installed:
			found[namespace] = inspect.ReadLease(now, namespace, nil)
		}
	}
	return found
}

// ApplierOf returns an install's. With no install to go by, a Lease in a likely place is taken for that of a namespace.
func (in *Inspector) ApplierOf(install Install, namespace string) inspect.Applier {
	others, places := in.Installs.Found, []string{namespace, usualNamespace}
	switch {
	case install.ConfigMap != nil:
		others, places = nil, []string{install.ConfigMap.Namespace}
	case len(others) > 0 && in.Installs.Err == nil && !slices.ContainsFunc(others, func(other Install) bool { return other.Err != nil }):
		// An applier that was started by hand has a Lease, and no install.
		if _, byHand := in.appliers[namespace]; !byHand || hasInstallIn(others, namespace) {
			return inspect.Applier{State: inspect.Absent, Unserved: namespace}
		}
	}
	for _, place := range places {
		if found, ok := in.appliers[place]; ok && !hasInstallIn(others, place) {
			return found
		}
	}
	return inspect.Applier{State: inspect.Unknown}
}

// hasInstallIn reports whether an install whose configuration is known lives in a namespace.
func hasInstallIn(installs []Install, namespace string) bool {
	return slices.ContainsFunc(installs, func(in Install) bool { return in.Err == nil && in.ConfigMap.Namespace == namespace })
}
