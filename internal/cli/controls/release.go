package controls

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/tidetable/tidetable/internal/applier"
	"github.com/tidetable/tidetable/internal/cli/kube"
	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/cluster/snapshot"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
)

// Release returns the command release.
func Release(env term.Env) *cobra.Command {
	var flags kube.Flags
	var stopped string
	var dryRun term.DryRunFlag
	cmd := &cobra.Command{
		Use:   "release (NAME... | -l SELECTOR | -A)",
		Short: "Hand workloads back",
		Long: `Hand workloads back: give each HPA its own minimum again, and leave any other
workload at the highest of its count, its default replicas and what the last
week's peak needed. With -A, that includes HPAs whose workload is gone.

Where an HPA once scaled it and is gone, that is printed, ready to apply.

Each is also paused, so that the applier does not take it over again; resume
undoes that. The chart runs this before an uninstall, with --stop-applier.`,
		Example: fmt.Sprintf("  %s release web\n  %[1]s release -A --stop-applier tidetable/tidetable-applier", env.Program),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && !flags.AllNamespaces && flags.Selector == "" {
				return errors.New("say which workloads to release: a name, -l or -A")
			}
			c, err := flags.Connect()
			if err != nil {
				return err
			}
			ctx, suffix := cmd.Context(), dryRun.Suffix()
			if dryRun != term.DryRunNone {
				c.Client = client.NewDryRunClient(c.Client)
			} else if err := stopApplier(ctx, c, env, stopped); err != nil {
				return err
			}
			releaser := applier.Releaser{Kube: c.Client, Now: env.Now()}
			releaser.Install, _, _ = strings.Cut(stopped, "/")
			if stopped == "" {
				releaser.Pause = "true"
			}
			workloads, err := c.Workloads(ctx, args)
			for _, w := range workloads {
				switch outcome, failure := releaser.Release(ctx, w); {
				case failure != nil:
					err = errors.Join(err, fmt.Errorf("release %s: %w", w.Ref, failure))
				case outcome != "":
					fmt.Fprint(env.Out, term.Fill("", fmt.Sprintf("%s released: %s%s", w.Ref, outcome, suffix)))
					fmt.Fprint(env.Out, replacedHPA(ctx, c, w, env.Now()))
				case len(args) > 0:
					fmt.Fprintf(env.Out, "%s is not scaled by Tidetable\n", w.Ref)
				}
			}
			for _, namespace := range c.Scope() {
				hpas, failure := releaser.ReleaseHPAs(ctx, namespace, picks(c, args, workloads))
				for _, hpa := range hpas {
					fmt.Fprintf(env.Out, "in namespace %s, %s again%s\n", hpa.Namespace, hpa.GivenBack(), suffix)
				}
				err = errors.Join(err, failure)
			}
			return err
		},
	}
	flags.Register(cmd)
	flags.RegisterMany(cmd)
	cmd.Flags().StringVar(&flags.ConfigFile, "config", "", "the install's configuration, whose namespaces limit -A")
	cmd.Flags().StringVar(&stopped, "stop-applier", "", "scale this `NAMESPACE/NAME` to 0 first, and pause nothing")
	dryRun.Register(cmd)
	cmd.ValidArgsFunction = flags.CompleteNames
	return cmd
}

// replacedHPA returns a command that makes a workload's deleted HPA again, or "".
func replacedHPA(ctx context.Context, c *kube.Cluster, w *workload.Workload, now time.Time) string {
	var hpa autoscalingv2.HorizontalPodAutoscaler
	if s, err := snapshot.Read(ctx, c.Client, now, w); err != nil || json.Unmarshal(s.Status.ReplacedHPA, &hpa.Spec) != nil {
		// The ledger keeps it through an opt-out.
		if ledger, err := store.GetLedger(ctx, c.Client, w.Ref); err == nil && ledger.Replaced.HPA != nil {
			hpa.Spec = *ledger.Replaced.HPA
		}
	}
	manifest, err := yaml.Marshal(struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        metav1.ObjectMeta                         `json:"metadata"`
		Spec            autoscalingv2.HorizontalPodAutoscalerSpec `json:"spec"`
	}{metav1.TypeMeta{APIVersion: "autoscaling/v2", Kind: "HorizontalPodAutoscaler"}, metav1.ObjectMeta{Namespace: w.Namespace, Name: w.Name}, hpa.Spec})
	if err != nil || len(w.HPAs) > 0 || hpa.Spec.MaxReplicas == 0 || hpa.Spec.ScaleTargetRef.Name != w.Name {
		return ""
	}
	// No line of YAML is a bare word, so none ends the document early.
	return "Nothing scales it now. To have the HPA that it had, commit or run this:\n" +
		c.InSameCluster("kubectl apply -f -") + " <<'EOF'\n" + term.Printable(string(manifest)) + "EOF\n"
}

// picks returns whether an HPA's target was asked for. With -A alone that is every one, even if it no longer exists.
func picks(c *kube.Cluster, args []string, found []*workload.Workload) func(workload.Ref) bool {
	return func(target workload.Ref) bool {
		gone := !slices.ContainsFunc(found, func(w *workload.Workload) bool { return w.Name == target.Name })
		return slices.ContainsFunc(found, func(w *workload.Workload) bool { return w.Ref == target }) ||
			c.Selector == "" && (len(args) == 0 || gone && !c.AllNamespaces && kube.IsNamed(args, target))
	}
}

// stopApplier waits for its pods to end, since one that still ran would undo the hand-back.
func stopApplier(ctx context.Context, c *kube.Cluster, env term.Env, which string) error {
	if which == "" {
		return nil
	}
	namespace, name, ok := strings.Cut(which, "/")
	if !ok {
		return fmt.Errorf("--stop-applier %s: write NAMESPACE/NAME", which)
	}
	var w *workload.Workload
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() (err error) {
		if w, err = workload.Get(ctx, c.Client, workload.Ref{Kind: workload.Deployment, Namespace: namespace, Name: name}); err != nil {
			return err
		}
		return w.Scale(ctx, c.Client, 0)
	})
	if apierrors.IsNotFound(err) {
		fmt.Fprintf(env.Err, "warning: there is no applier %s to stop\n", which)
		return nil
	} else if err != nil {
		return fmt.Errorf("stop the applier: %w", err)
	}
	selector, err := metav1.LabelSelectorAsSelector(w.Selector)
	if err != nil {
		return err
	}
	err = wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		var pods corev1.PodList
		err := c.Client.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: selector})
		return err == nil && len(pods.Items) == 0, nil
	})
	// A pod on a lost node never ends, and must not leave the fleet at the night's counts.
	if err != nil {
		fmt.Fprintln(env.Err, "warning: the applier's pods have not ended within a minute; handing back all the same")
	}
	return ctx.Err()
}
