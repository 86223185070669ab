package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tidetable/tidetable/internal/config"
)

// fieldManager must not begin with "kubectl", as Flux reverts what such a manager writes.
const fieldManager = "tidetable-cli"

// clusterFlags are kubectl's own, for the commands that a person runs against a cluster.
type clusterFlags struct {
	kubectl                   *genericclioptions.ConfigFlags
	allNamespaces             bool
	selector                  string
	configFile, prometheusURL string
}

// A cluster is a connection, with the namespace that was asked for, or "" for all.
type cluster struct {
	*clusterFlags
	rest      *rest.Config
	kube      client.Client
	namespace string
}

// register adds -n, --context and the rest of kubectl's flags. The seldom used ones work, but stay out of the help.
func (f *clusterFlags) register(cmd *cobra.Command) {
	f.kubectl = genericclioptions.NewConfigFlags(false)
	f.kubectl.CacheDir = nil
	f.kubectl.AddFlags(cmd.Flags())
	for _, name := range []string{"as", "as-group", "as-uid", "as-user-extra", "certificate-authority", "client-certificate", "client-key", "cluster",
		"disable-compression", "insecure-skip-tls-verify", "proxy-url", "request-timeout", "server", "tls-server-name", "token", "user"} {
		_ = cmd.Flags().MarkHidden(name)
	}
}

// registerMany adds -A and -l.
func (f *clusterFlags) registerMany(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "every namespace")
	cmd.Flags().StringVarP(&f.selector, "selector", "l", "", "only Deployments with these labels")
}

// registerConfig adds the flags that stand in for an install's configuration.
func (f *clusterFlags) registerConfig(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.configFile, "config", "", "a configuration file, in place of the install's")
	cmd.Flags().StringVar(&f.prometheusURL, "prometheus-url", "", "Prometheus's URL, in place of the configuration's")
}

func (f *clusterFlags) connect() (*cluster, error) {
	ctrllog.SetLogger(logr.Discard())
	c := &cluster{clusterFlags: f}
	var err error
	if c.rest, err = f.kubectl.ToRESTConfig(); err != nil {
		return nil, fmt.Errorf("find the cluster: %w", err)
	}
	c.rest.QPS = -1
	if !f.allNamespaces {
		if c.namespace, _, err = f.kubectl.ToRawKubeConfigLoader().Namespace(); err != nil {
			return nil, fmt.Errorf("find the namespace: %w", err)
		}
	}
	if c.kube, err = client.New(c.rest, client.Options{}); err != nil {
		return nil, fmt.Errorf("connect to the cluster: %w", err)
	}
	c.kube = client.WithFieldOwner(c.kube, fieldManager)
	return c, nil
}

// deploymentName takes web, deployment/web and kubectl's other spellings.
func deploymentName(arg string) (string, error) {
	kind, name, typed := strings.Cut(arg, "/")
	if !typed {
		return arg, nil
	}
	switch strings.TrimSuffix(strings.ToLower(kind), ".apps") {
	case "deployment", "deployments", "deploy":
		return name, nil
	}
	return "", fmt.Errorf("%q is not a Deployment; write NAME or deployment/NAME, and -n for its namespace", arg)
}

// deployments returns the named ones, or with no names all that -n, -A and -l pick, opted in or not.
// Those that were found are returned along with any error.
func (c *cluster) deployments(ctx context.Context, args []string) ([]appsv1.Deployment, error) {
	if len(args) == 0 {
		return c.listDeployments(ctx)
	}
	if c.allNamespaces || c.selector != "" {
		return nil, errors.New("a name cannot go with -A or -l; give one or the other")
	}
	var found []appsv1.Deployment
	var failures []error
	for _, arg := range args {
		var d appsv1.Deployment
		name, err := deploymentName(arg)
		if err == nil {
			if err = c.kube.Get(ctx, client.ObjectKey{Namespace: c.namespace, Name: name}, &d); err == nil {
				found = append(found, d)
				continue
			}
			err = fmt.Errorf("in namespace %s: %w", c.namespace, err)
		}
		failures = append(failures, err)
	}
	return found, errors.Join(failures...)
}

func (c *cluster) listDeployments(ctx context.Context) ([]appsv1.Deployment, error) {
	selector, err := labels.Parse(c.selector)
	if err != nil {
		return nil, fmt.Errorf("-l %s: %w", c.selector, err)
	}
	namespaces := []string{c.namespace}
	// An install that is limited to some namespaces may list no others.
	if c.allNamespaces && c.configFile != "" {
		cfg, err := config.Load(c.configFile)
		if err != nil {
			return nil, err
		}
		namespaces = cfg.Watched()
	}
	var found []appsv1.Deployment
	var failures []error
	for _, namespace := range namespaces {
		var list appsv1.DeploymentList
		if err := c.kube.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: selector}); err != nil {
			failures = append(failures, fmt.Errorf("list Deployments: %w", err))
		}
		found = append(found, list.Items...)
	}
	return found, errors.Join(failures...)
}

// installConfig returns --config, else the configuration of the install that serves the namespace,
// else the defaults. home is the ConfigMap that it came from, or nil.
func (c *cluster) installConfig(ctx context.Context) (cfg config.Config, home *corev1.ConfigMap, err error) {
	if cfg, err = config.Load(c.configFile); err != nil {
		return cfg, nil, err
	}
	if c.configFile == "" {
		selector, _ := labels.Parse(config.Selector)
		var list corev1.ConfigMapList
		// A tenant may not list these, and can still give --prometheus-url.
		_ = c.kube.List(ctx, &list, client.MatchingLabelsSelector{Selector: selector})
		for i := range list.Items {
			if found, err := config.ParsePublic([]byte(list.Items[i].Data[config.Key])); err == nil && home == nil && found.Serves(c.namespace) {
				cfg, home = found, &list.Items[i]
			}
		}
	}
	if c.prometheusURL != "" {
		cfg.Prometheus.URL, cfg.Prometheus.LiveURL = c.prometheusURL, ""
	}
	return cfg, home, nil
}
