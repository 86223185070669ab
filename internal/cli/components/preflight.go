package components

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/applier"
	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/cluster/config"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/settings/control"
)

// upgradeTime is how long the old applier is kept off what was handed back. If the upgrade fails, it then takes that up again.
const upgradeTime = 30 * time.Minute

// Preflight returns the command preflight.
func Preflight(env term.Env) *cobra.Command {
	var flags componentFlags
	var current, install string
	var kinds []string
	cmd := &cobra.Command{
		Use:   "preflight",
		Short: "Check a new configuration, and hand back what it leaves out",
		Long: `Check a new configuration. With --current, also hand back the workloads that it
no longer serves, and pause them for 30 minutes, while the old applier ends. The
chart runs this before an install, an upgrade and a rollback.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, err := config.Load(flags.configFile); err != nil || current == "" {
				return err
			}
			served, err := config.LoadScope(current)
			if err != nil {
				return err
			}
			c, err := flags.start(env)
			if err != nil {
				return err
			}
			if _, err := workload.AddScalable(c.kube, served.Scalable); err != nil {
				return err
			}
			kube, err := client.New(c.kube, client.Options{Scheme: workload.Scheme()})
			if err != nil {
				return err
			}
			releaser := applier.Releaser{Kube: client.WithFieldOwner(kube, applier.Component), Install: install, Now: env.Now()}
			releaser.Pause, err = control.PauseText(env.Now().Add(upgradeTime), "handed back for an upgrade that leaves it out")
			dropped := func(ref workload.Ref) bool {
				switch {
				case !c.config.Serves(ref.Namespace):
					return true
				case ref.Kind == nil:
					return false
				case ref.Kind.Scalable != "":
					return !slices.Contains(c.config.Scalable, ref.Kind.Scalable)
				}
				return len(kinds) > 0 && !slices.Contains(kinds, ref.Kind.Words[1])
			}
			for _, namespace := range served.Watched() {
				err = errors.Join(err, handBack(cmd.Context(), env, releaser, namespace, dropped))
			}
			return err
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&current, "current", "", "the configuration `FILE` that is in force")
	cmd.Flags().StringVar(&install, "namespace", "", "the install's namespace, so that another's workloads are left alone")
	cmd.Flags().StringSliceVar(&kinds, "kinds", nil, "the resources that stay served, such as deployments (default all)")
	return cmd
}

func handBack(ctx context.Context, env term.Env, releaser applier.Releaser, namespace string, dropped func(workload.Ref) bool) error {
	workloads, err := workload.List(ctx, releaser.Kube, namespace, func(w *workload.Workload) bool { return dropped(w.Ref) })
	// A namespace that was deleted took the rights to it along, and is owed nothing.
	if workload.Unserved(err) {
		fmt.Fprintln(env.Err, "warning:", err)
		return nil
	}
	for _, w := range workloads {
		if outcome, failure := releaser.Release(ctx, w); failure != nil {
			err = errors.Join(err, fmt.Errorf("release %s: %w", w.Ref, failure))
		} else if outcome != "" {
			fmt.Fprintf(env.Out, "%s released: %s\n", w.Ref, outcome)
		}
	}
	_, failure := releaser.ReleaseHPAs(ctx, namespace, dropped)
	return errors.Join(err, failure)
}
