package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tidetable/tidetable/internal/config"
)

// fieldManager must not begin with "kubectl", as Flux reverts what such a manager writes.
const fieldManager = "tidetable-cli"

const (
	// pageSize is kubectl's.
	pageSize = 500
	// workers bounds the requests that a command has under way for a fleet.
	workers = 16
)

// clusterFlags are kubectl's own, for the commands that a person runs against a cluster.
type clusterFlags struct {
	kubeconfig                string
	overrides                 clientcmd.ConfigOverrides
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
	// given is the file of --config, or nil.
	given *config.Config
}

// register adds -n, --context and the rest of kubectl's flags. The seldom used ones work, but stay out of the help.
func (f *clusterFlags) register(cmd *cobra.Command) {
	// cli-runtime has these too, but imports the package plugin, which makes the linker keep every method of the program.
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	names.AuthOverrideFlags.Username.LongName, names.AuthOverrideFlags.Password.LongName = "", ""
	clientcmd.BindOverrideFlags(&f.overrides, cmd.Flags(), names)
	cmd.Flags().StringVar(&f.kubeconfig, "kubeconfig", "", "")
	for _, name := range []string{"as", "as-group", "as-uid", "certificate-authority", "client-certificate", "client-key", "cluster",
		"disable-compression", "insecure-skip-tls-verify", "proxy-url", "request-timeout", "server", "tls-server-name", "token", "user"} {
		_ = cmd.Flags().MarkHidden(name)
	}
	for name, usage := range map[string]string{"namespace": "the namespace", "context": "the kubeconfig's context", "kubeconfig": "the kubeconfig file"} {
		cmd.Flags().Lookup(name).Usage = usage + ", as for kubectl"
	}
	f.registerCompletions(cmd)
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

func (f *clusterFlags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &f.overrides)
}

func (f *clusterFlags) connect() (*cluster, error) {
	ctrllog.SetLogger(logr.Discard())
	c := &cluster{clusterFlags: f}
	if f.configFile != "" {
		given, err := config.Load(f.configFile)
		if err != nil {
			return nil, err
		}
		c.given = &given
	}
	var err error
	if c.rest, err = f.loader().ClientConfig(); clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("find the cluster: there is no kubeconfig with a current context; set KUBECONFIG, or give --kubeconfig or --context")
	} else if err != nil {
		return nil, fmt.Errorf("find the cluster: %w", err)
	}
	c.rest.QPS = -1
	if !f.allNamespaces {
		if c.namespace, _, err = f.loader().Namespace(); err != nil {
			return nil, fmt.Errorf("find the namespace: %w", err)
		}
	}
	if c.kube, err = client.New(c.rest, client.Options{}); err != nil {
		return nil, fmt.Errorf("connect to the cluster: %w", err)
	}
	c.kube = client.WithFieldOwner(c.kube, fieldManager)
	return c, nil
}

var plainWord = regexp.MustCompile(`^[\w@:./-]+$`)

// inSameCluster adds the --context and --kubeconfig that were given, so that a pasted command does not act elsewhere.
func (f *clusterFlags) inSameCluster(command string) string {
	contextFlag := "--context"
	if strings.HasPrefix(command, "helm ") {
		contextFlag = "--kube-context"
	}
	for _, flag := range [][2]string{{contextFlag, f.overrides.CurrentContext}, {"--kubeconfig", f.kubeconfig}} {
		switch name, value := flag[0], flag[1]; {
		case plainWord.MatchString(value):
			command += " " + name + "=" + value
		case value != "":
			command += " " + name + "='" + strings.ReplaceAll(value, "'", `'\''`) + "'"
		}
	}
	return command
}

// deploymentName takes web, deployment/web and kubectl's other spellings.
func deploymentName(arg string) (string, error) {
	kind, name, typed := strings.Cut(arg, "/")
	if !typed {
		return arg, nil
	}
	if isDeploymentKind(kind) {
		return name, nil
	}
	return "", fmt.Errorf("%q is not a Deployment; write NAME or deployment/NAME, and -n for its namespace", arg)
}

func isDeploymentKind(word string) bool {
	return slices.Contains([]string{"deployment", "deployments", "deploy"}, strings.TrimSuffix(strings.ToLower(word), ".apps"))
}

// withoutKind drops the first word of "deployment web".
func withoutKind(args []string) []string {
	if len(args) > 1 && isDeploymentKind(args[0]) {
		return args[1:]
	}
	return args
}

// oneName is the Args of a command that takes a single Deployment.
func oneName(cmd *cobra.Command, args []string) error {
	if len(withoutKind(args)) != 1 {
		return fmt.Errorf("give one Deployment's name, as in %s web", cmd.CommandPath())
	}
	return nil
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
	for _, arg := range withoutKind(args) {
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
	var found []appsv1.Deployment
	err := c.eachDeployment(ctx, func(d *appsv1.Deployment) { found = append(found, *d) })
	return found, err
}

// eachDeployment visits those that -n, -A and -l pick.
func (c *cluster) eachDeployment(ctx context.Context, visit func(*appsv1.Deployment)) error {
	selector, err := labels.Parse(c.selector)
	if err != nil {
		return fmt.Errorf("-l %s: %w", c.selector, err)
	}
	return eachPage(ctx, c, "Deployments", func(page *appsv1.DeploymentList) {
		for _, d := range page.Items {
			visit(&d)
		}
	}, client.MatchingLabelsSelector{Selector: selector})
}

// scope returns the namespaces to list, where "" stands for all.
func (c *cluster) scope() []string {
	// An install that is limited to some namespaces may list no others.
	if c.allNamespaces && c.given != nil {
		return c.given.Watched()
	}
	return []string{c.namespace}
}

// eachPage lists a kind in the scope. A namespace that cannot be read does not stop the others.
func eachPage[L appsv1.DeploymentList | corev1.ConfigMapList | corev1.PodList, P interface {
	*L
	client.ObjectList
}](ctx context.Context, c *cluster, kind string, visit func(P), options ...client.ListOption) error {
	var failures []error
	for _, namespace := range c.scope() {
		for next, more := "", true; more; more = next != "" {
			page := P(new(L))
			if err := c.kube.List(ctx, page, append(options, client.InNamespace(namespace), client.Limit(pageSize), client.Continue(next))...); err != nil {
				failures = append(failures, fmt.Errorf("list %s: %w", kind, err))
				break
			}
			visit(page)
			next = page.GetContinue()
		}
	}
	return errors.Join(failures...)
}
