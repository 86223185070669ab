package kube

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/tidetable/tidetable/internal/cluster/workload"
)

// completionTimeout keeps a Tab from hanging on a cluster that is out of reach.
const completionTimeout = 3 * time.Second

func (f *Flags) registerCompletions(cmd *cobra.Command) {
	_ = cmd.RegisterFlagCompletionFunc("context", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		kubeconfig, _ := f.loader().RawConfig()
		return slices.Sorted(maps.Keys(kubeconfig.Contexts)), cobra.ShellCompDirectiveNoFileComp
	})
	_ = cmd.RegisterFlagCompletionFunc("namespace", func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return f.complete(cmd, typed, func(ctx context.Context, c *Cluster) (names []string) {
			var list corev1.NamespaceList
			_ = c.Client.List(ctx, &list)
			for _, namespace := range list.Items {
				names = append(names, namespace.Name)
			}
			return names
		})
	})
}

// CompleteNames offers the workloads that have a setting, in the spelling that was begun.
func (f *Flags) CompleteNames(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	kind := typed[:strings.Index(typed, "/")+1]
	return f.complete(cmd, typed, func(ctx context.Context, c *Cluster) (names []string) {
		workloads, _ := c.Workloads(ctx, nil)
		for _, w := range workloads {
			name := w.Arg()
			if workload.KindCalled(strings.TrimSuffix(kind, "/")) == w.Kind {
				name = kind + w.Name
			}
			if w.Annotated() && !slices.Contains(args, name) {
				names = append(names, name)
			}
		}
		return names
	})
}

// CompleteOneName is CompleteNames for a command that takes a single workload.
func (f *Flags) CompleteOneName(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(JoinKind(append(args, typed))) > 1 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return f.CompleteNames(cmd, args, typed)
}

// complete has nowhere to put an error, and offers nothing instead.
func (f *Flags) complete(cmd *cobra.Command, typed string, list func(context.Context, *Cluster) []string) ([]string, cobra.ShellCompDirective) {
	f.overrides.Timeout = completionTimeout.String()
	c, err := f.Connect()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	unwanted := func(name string) bool { return !strings.HasPrefix(name, typed) }
	return slices.DeleteFunc(list(cmd.Context(), c), unwanted), cobra.ShellCompDirectiveNoFileComp
}
