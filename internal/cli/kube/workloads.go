package kube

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

// ParseArg takes web, deployment/web and kubectl's other spellings. A bare name has no Kind.
func ParseArg(arg string) (workload.Ref, error) {
	word, name, typed := strings.Cut(arg, "/")
	if !typed {
		return workload.Ref{Name: arg}, nil
	}
	if kind := workload.KindCalled(word); kind != nil {
		return workload.Ref{Kind: kind, Name: name}, nil
	}
	return workload.Ref{}, fmt.Errorf("%q is not a workload; write NAME, deployment/NAME, statefulset/NAME, rollout/NAME or a kind of the chart's kinds.scalable, and -n for its namespace", arg)
}

// JoinKind turns "deployment web api" into "deployment/web deployment/api".
func JoinKind(args []string) []string {
	if len(args) < 2 || workload.KindCalled(args[0]) == nil {
		return args
	}
	var joined []string
	for _, name := range args[1:] {
		joined = append(joined, args[0]+"/"+name)
	}
	return joined
}

// OneName is the Args of a command that takes a single workload.
func OneName(cmd *cobra.Command, args []string) error {
	if len(JoinKind(args)) != 1 {
		return fmt.Errorf("give one workload's name, as in %s web", cmd.CommandPath())
	}
	return nil
}

// Workloads returns the named ones, or with no names all that -n, -A and -l pick, opted in or not.
// Those that were found are returned along with any error.
func (c *Cluster) Workloads(ctx context.Context, args []string) (found []*workload.Workload, err error) {
	if len(args) > 0 && (c.AllNamespaces || c.Selector != "") {
		return nil, errors.New("a name cannot go with -A or -l; give one or the other")
	}
	selector, err := labels.Parse(c.Selector)
	if err != nil {
		return nil, fmt.Errorf("-l %s: %w", c.Selector, err)
	}
	c.findInstalls(ctx)
	// A namespace that cannot be read does not stop the others.
	for _, namespace := range c.Scope() {
		listed, failure := workload.List(ctx, c.Client, namespace, func(w *workload.Workload) bool {
			return selector.Matches(labels.Set(w.Object.GetLabels())) && (len(args) == 0 || IsNamed(args, w.Ref))
		})
		found, err = append(found, listed...), errors.Join(err, failure)
	}
	if len(args) == 0 {
		return found, err
	}
	listed := found
	found, err = nil, nil
	for _, arg := range JoinKind(args) {
		w, failure := c.find(ctx, arg, listed)
		err = errors.Join(err, failure)
		if failure == nil {
			found = append(found, w)
		}
	}
	return found, err
}

// find also serves someone who may get a workload, and not list it.
func (c *Cluster) find(ctx context.Context, arg string, listed []*workload.Workload) (*workload.Workload, error) {
	ref, err := ParseArg(arg)
	if err != nil {
		return nil, err
	}
	named := slices.DeleteFunc(slices.Clone(listed), func(w *workload.Workload) bool { return !IsNamed([]string{arg}, w.Ref) })
	if len(named) > 0 {
		// Of namesakes, a bare name means the first that Tidetable could be scaling.
		return named[max(0, slices.IndexFunc(named, func(w *workload.Workload) bool { return w.Annotated() && !w.ScaleRules.NoWrite.ScalesAnother() }))], nil
	}
	w, err := workload.Get(ctx, c.Client, workload.Ref{Kind: cmp.Or(ref.Kind, workload.Deployment), Namespace: c.Namespace, Name: ref.Name})
	if err != nil {
		return nil, fmt.Errorf("in namespace %s: %w", c.Namespace, err)
	}
	namespaces, err := workload.ReadNamespaces(ctx, c.Client, c.Namespace)
	w.NamespaceMeta = namespaces.Of(c.Namespace)
	return w, errors.Join(err, workload.AddFlagger(ctx, c.Client, w))
}

// IsNamed reports whether any argument may mean a workload.
func IsNamed(args []string, ref workload.Ref) bool {
	return slices.ContainsFunc(JoinKind(args), func(arg string) bool {
		named, err := ParseArg(arg)
		return err == nil && named.Name == ref.Name && cmp.Or(named.Kind, ref.Kind) == ref.Kind
	})
}

// Scope returns the namespaces to list, where "" stands for all.
func (c *Cluster) Scope() []string {
	// An install that is limited to some namespaces may list no others.
	if c.AllNamespaces && c.given != nil {
		return c.given.Watched()
	}
	return []string{c.Namespace}
}

// InScope calls read for each namespace to list, with the workloads that are in it.
func (c *Cluster) InScope(workloads []*workload.Workload, read func(namespace string, own []*workload.Workload) error) (err error) {
	for _, namespace := range c.Scope() {
		own := slices.DeleteFunc(slices.Clone(workloads), func(w *workload.Workload) bool { return namespace != "" && w.Namespace != namespace })
		err = errors.Join(err, read(namespace, own))
	}
	return err
}
