package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tidetable/tidetable/internal/cluster/workload"
)

// parseArg takes web, deployment/web and kubectl's other spellings. A bare name has no Kind.
func parseArg(arg string) (workload.Ref, error) {
	word, name, typed := strings.Cut(arg, "/")
	if !typed {
		return workload.Ref{Name: arg}, nil
	}
	if kind := workload.KindCalled(word); kind != nil {
		return workload.Ref{Kind: kind, Name: name}, nil
	}
	return workload.Ref{}, fmt.Errorf("%q is not a Deployment; write NAME or deployment/NAME, and -n for its namespace", arg)
}

// joinKind turns "deployment web api" into "deployment/web deployment/api".
func joinKind(args []string) []string {
	if len(args) < 2 || workload.KindCalled(args[0]) == nil {
		return args
	}
	var joined []string
	for _, name := range args[1:] {
		joined = append(joined, args[0]+"/"+name)
	}
	return joined
}

// oneName is the Args of a command that takes a single workload.
func oneName(cmd *cobra.Command, args []string) error {
	if len(joinKind(args)) != 1 {
		return fmt.Errorf("give one Deployment's name, as in %s web", cmd.CommandPath())
	}
	return nil
}

// workloads returns the named ones, or with no names all that -n, -A and -l pick, opted in or not.
// Those that were found are returned along with any error.
func (c *cluster) workloads(ctx context.Context, args []string) (found []*workload.Workload, err error) {
	if len(args) > 0 && (c.allNamespaces || c.selector != "") {
		return nil, errors.New("a name cannot go with -A or -l; give one or the other")
	}
	selector, err := labels.Parse(c.selector)
	if err != nil {
		return nil, fmt.Errorf("-l %s: %w", c.selector, err)
	}
	// A namespace that cannot be read does not stop the others.
	for _, namespace := range c.scope() {
		listed, failure := workload.List(ctx, c.kube, namespace, func(w *workload.Workload) bool {
			return selector.Matches(labels.Set(w.Object.GetLabels())) && (len(args) == 0 || isNamed(args, w.Ref))
		})
		found, err = append(found, listed...), errors.Join(err, failure)
	}
	if len(args) == 0 {
		return found, err
	}
	listed := found
	found, err = nil, nil
	for _, arg := range joinKind(args) {
		w, failure := c.find(ctx, arg, listed)
		if err = errors.Join(err, failure); failure == nil {
			found = append(found, w)
		}
	}
	return found, err
}

// find also serves someone who may get a workload, and not list it.
func (c *cluster) find(ctx context.Context, arg string, listed []*workload.Workload) (*workload.Workload, error) {
	ref, err := parseArg(arg)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(listed, func(w *workload.Workload) bool { return isNamed([]string{arg}, w.Ref) }); i >= 0 {
		return listed[i], nil
	}
	w, err := workload.Get(ctx, c.kube, workload.Ref{Kind: cmp.Or(ref.Kind, workload.Deployment), Namespace: c.namespace, Name: ref.Name})
	if err != nil {
		return nil, fmt.Errorf("in namespace %s: %w", c.namespace, err)
	}
	return w, nil
}

func isNamed(args []string, ref workload.Ref) bool {
	return slices.ContainsFunc(joinKind(args), func(arg string) bool {
		named, err := parseArg(arg)
		return err == nil && named.Name == ref.Name && cmp.Or(named.Kind, ref.Kind) == ref.Kind
	})
}

// scope returns the namespaces to list, where "" stands for all.
func (c *cluster) scope() []string {
	// An install that is limited to some namespaces may list no others.
	if c.allNamespaces && c.given != nil {
		return c.given.Watched()
	}
	return []string{c.namespace}
}

// inScope calls read for each namespace to list, with the workloads that are in it.
func (c *cluster) inScope(workloads []*workload.Workload, read func(namespace string, own []*workload.Workload) error) (err error) {
	for _, namespace := range c.scope() {
		own := slices.DeleteFunc(slices.Clone(workloads), func(w *workload.Workload) bool { return namespace != "" && w.Namespace != namespace })
		err = errors.Join(err, read(namespace, own))
	}
	return err
}
