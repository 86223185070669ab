package offline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cli/kube"
	"github.com/tidetable/tidetable/internal/cli/money"
	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/requests"
	"github.com/tidetable/tidetable/internal/core/score"
)

type rightsizeFlags struct {
	files                   fileFlags
	set                     setFlag
	cluster                 kube.Flags
	output                  term.OutputFlag
	prices                  score.Prices
	today                   string
	cpuColumn, memoryColumn string
}

// Rightsize returns the command rightsize.
func Rightsize(env term.Env) *cobra.Command {
	var f rightsizeFlags
	cmd := &cobra.Command{
		Use:   "rightsize [FILE | NAME... | -A]",
		Short: "Recommend CPU and memory requests for each container",
		Long: `Recommend CPU and memory requests for each container, from past usage.
Nothing need be installed, and nothing is changed. -o patch prints what to commit.

Where Tidetable or an HPA scales a workload, the CPU request is chosen together
with the count. Any other keeps its count, and is sized for its peaks. To see what
scaling would add, give --set min-replicas=N.

FILE has a column cpu in cores, of all pods together, and a column memory in bytes,
of one pod. A heading or a cell may name another unit. It is taken for a single pod,
unless --set bounds the count, or it has a series for each pod and --combine is given.`,
		Example: term.Examples(env, "What would smaller pods save?", "rightsize -A --core-hour-price 0.035 --gib-hour-price 0.004",
			"Write a patch for one workload", "rightsize web -n shop -o patch > requests.yaml",
			"From an export", "rightsize usage.csv --requests cpu=1,memory=2Gi"),
		RunE: func(cmd *cobra.Command, args []string) error {
			var all recommendations
			err := f.set.only("sizing requests", rightsizeKeys...)
			switch {
			case err != nil:
			case slices.ContainsFunc(args, isUsageFile):
				all, err = f.sizeFile(env, args)
			default:
				all, err = f.sizeWorkloads(cmd.Context(), env, args)
			}
			if len(all.Items) == 0 {
				return err
			}
			all.addUp(f.prices)
			return errors.Join(f.print(env, all), err)
		},
	}
	f.files.own.StringVar(&f.today, "requests", "", "a file's `requests` today, as cpu=500m,memory=1Gi")
	f.files.own.StringVar(&f.cpuColumn, "cpu-column", "", "the file's column of CPU usage, by `name` or number; with --combine, all that contain the name")
	f.files.own.StringVar(&f.memoryColumn, "memory-column", "", "the file's column of memory usage, by `name` or number, likewise")
	f.files.register(cmd)
	f.set.register(cmd)
	f.cluster.Register(cmd)
	f.cluster.RegisterMany(cmd)
	f.cluster.RegisterConfig(cmd)
	f.output.Register(cmd, "patch", "csv")
	money.Register(cmd, &f.prices)
	return cmd
}

var rightsizeKeys = []string{
	"min-replicas", "max-replicas", "default-replicas", "targets", "container", "min-requests", "max-requests",
	"application-time-to-start", "scale-down-delay", "history", "time-zone", "windows", "ignore",
}

// sizeWorkloads goes on past one that fails.
func (f *rightsizeFlags) sizeWorkloads(ctx context.Context, env term.Env, names []string) (all recommendations, err error) {
	if err := f.files.refuse(); err != nil {
		return all, err
	}
	c, err := f.cluster.Connect()
	if err != nil {
		return all, err
	}
	workloads, listErr := c.Workloads(ctx, names)
	if len(workloads) == 0 {
		return all, cmp.Or(listErr, errNoWorkload)
	}
	cfg := c.Install(ctx).Config
	prometheus, err := connectPrometheus(c, cfg, f.set.pairs)
	if err != nil {
		return all, err
	}
	rules := readSizeRules(ctx, env, c)
	if err := c.InScope(workloads, func(namespace string, own []*workload.Workload) error {
		return workload.AddPods(ctx, c.Client, namespace, own)
	}); err != nil {
		return all, err
	}
	var group errgroup.Group
	group.SetLimit(cfg.Prometheus.MaxConcurrentQueries)
	items, failures := make([]*recommendation, len(workloads)), make([]error, len(workloads))
	for i, w := range workloads {
		group.Go(func() error {
			read := snapshotOf(ctx, c.Client, env.Now(), w)
			s, err := read.Settings(cfg.Install()).Override(f.set.pairs)
			if err = cmp.Or(err, w.Indistinct); err == nil {
				s = s.OptedInWith(read.OptInReplicas())
				items[i], err = sizeWorkload(ctx, c.Client, prometheus, w, w.Sizeable(env.Now(), s, s.Enabled || s.SetsBounds(), rules), len(workloads) == 1)
			}
			if err != nil {
				items[i], failures[i] = nil, fmt.Errorf("%s: %w", w, err)
			}
			return nil
		})
	}
	_ = group.Wait()
	all.Items = slices.DeleteFunc(items, func(item *recommendation) bool { return item == nil })
	return all, errors.Join(append(failures, listErr)...)
}

// sizeWorkload reads the usage that sizeable lacks.
func sizeWorkload(ctx context.Context, c client.Client, prometheus *prom.Client, w *workload.Workload, sizeable requests.Workload, charted bool) (*recommendation, error) {
	if err := prometheus.FillContainers(ctx, prom.NewQuery(w, workload.Measure{}), &sizeable); err != nil {
		return nil, err
	}
	f := recommend(w.String(), sizeable, charted, func(advice []requests.Advice) error { return w.TryAdvice(ctx, c, advice, sizeable.Guaranteed) })
	f.workload = w
	return f, nil
}
