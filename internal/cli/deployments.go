package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/workload"
)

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
func eachPage[L workload.List, P workload.Page[L]](ctx context.Context, c *cluster, kind string, visit func(P), options ...client.ListOption) error {
	var failures []error
	for _, namespace := range c.scope() {
		if err := workload.EachPage(ctx, c.kube, visit, append(options, client.InNamespace(namespace))...); err != nil {
			failures = append(failures, fmt.Errorf("list %s: %w", kind, err))
		}
	}
	return errors.Join(failures...)
}
