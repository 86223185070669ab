package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/applier"
	"github.com/tidetable/tidetable/internal/cluster/workload"
)

func newReleaseCommand(env Env) *cobra.Command {
	var flags clusterFlags
	var stopApplier string
	var dryRun dryRunFlag
	cmd := &cobra.Command{
		Use:   "release (NAME... | -l SELECTOR | -A)",
		Short: "Hand Deployments back",
		Long: `Hand Deployments back: leave each at its count or its default replicas,
whichever is higher, and give its HPA its own minimum again. With -A, that
includes HPAs whose Deployment is gone.

Each is also paused, so that the applier does not take it over again; resume
undoes that. The chart runs this before an uninstall, with --stop-applier.`,
		Example: fmt.Sprintf("  %s release web\n  %[1]s release -A --stop-applier tidetable/tidetable-applier", env.Program),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && !flags.allNamespaces && flags.selector == "" {
				return errors.New("say which Deployments to release: a name, -l or -A")
			}
			c, err := flags.connect()
			if err != nil {
				return err
			}
			ctx, suffix := cmd.Context(), dryRun.suffix()
			if dryRun != dryRunNone {
				c.kube = client.NewDryRunClient(c.kube)
			} else if err := c.stopApplier(ctx, env, stopApplier); err != nil {
				return err
			}
			releaser := applier.Releaser{Kube: c.kube, Now: env.Now()}
			releaser.Stopped, _, _ = strings.Cut(stopApplier, "/")
			deployments, err := c.deployments(ctx, args)
			for i := range deployments {
				d := &deployments[i]
				switch outcome, failure := releaser.Release(ctx, d); {
				case failure != nil:
					err = errors.Join(err, fmt.Errorf("release %s/%s: %w", d.Namespace, d.Name, failure))
				case outcome != "":
					fmt.Fprintf(env.Out, "%s/%s released: %s%s\n", d.Namespace, d.Name, outcome, suffix)
				case len(args) > 0:
					fmt.Fprintf(env.Out, "%s/%s is not scaled by Tidetable\n", d.Namespace, d.Name)
				}
			}
			for _, namespace := range c.scope() {
				hpas, failure := releaser.ReleaseHPAs(ctx, namespace, c.picks(args, deployments))
				for _, hpa := range hpas {
					fmt.Fprintf(env.Out, "in namespace %s, %s again%s\n", hpa.Namespace, hpa.GivenBack(), suffix)
				}
				err = errors.Join(err, failure)
			}
			return err
		},
	}
	flags.register(cmd)
	flags.registerMany(cmd)
	cmd.Flags().StringVar(&flags.configFile, "config", "", "the install's configuration, whose namespaces limit -A")
	cmd.Flags().StringVar(&stopApplier, "stop-applier", "", "scale this `NAMESPACE/NAME` to 0 first, and pause nothing")
	dryRun.register(cmd)
	cmd.ValidArgsFunction = flags.completeNames
	return cmd
}

// picks returns whether an HPA's target was asked for. With -A alone that is every one, even if it no longer exists.
func (c *cluster) picks(args []string, found []appsv1.Deployment) func(client.ObjectKey) bool {
	return func(target client.ObjectKey) bool {
		if len(args) == 0 {
			return c.selector == "" || slices.ContainsFunc(found, func(d appsv1.Deployment) bool { return client.ObjectKeyFromObject(&d) == target })
		}
		return !c.allNamespaces && c.selector == "" && slices.ContainsFunc(withoutKind(args), func(arg string) bool {
			name, err := deploymentName(arg)
			return err == nil && name == target.Name
		})
	}
}

// stopApplier waits for its pods to end, since one that still ran would undo the hand-back.
func (c *cluster) stopApplier(ctx context.Context, env Env, which string) error {
	if which == "" {
		return nil
	}
	namespace, name, ok := strings.Cut(which, "/")
	if !ok {
		return fmt.Errorf("--stop-applier %s: write NAMESPACE/NAME", which)
	}
	var d appsv1.Deployment
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if err := c.kube.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &d); err != nil {
			return err
		}
		return workload.Scale(ctx, c.kube, &d, 0)
	})
	if apierrors.IsNotFound(err) {
		fmt.Fprintf(env.Err, "warning: there is no applier %s to stop\n", which)
		return nil
	} else if err != nil {
		return fmt.Errorf("stop the applier: %w", err)
	}
	selector, err := metav1.LabelSelectorAsSelector(d.Spec.Selector)
	if err != nil {
		return err
	}
	err = wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		var pods corev1.PodList
		err := c.kube.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: selector})
		return err == nil && len(pods.Items) == 0, nil
	})
	// A pod on a lost node never ends, and must not leave the fleet at the night's counts.
	if err != nil {
		fmt.Fprintln(env.Err, "warning: the applier's pods have not ended within a minute; handing back all the same")
	}
	return ctx.Err()
}
