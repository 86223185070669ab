package components

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/planjob"
)

// Planner returns the command planner.
func Planner(env term.Env) *cobra.Command {
	var flags componentFlags
	var deadline time.Duration
	job := &planjob.Job{Now: env.Now}
	cmd := &cobra.Command{
		Use:   "planner",
		Short: "Write a schedule for each opted-in workload that is due, and exit",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			term.SetHeapGrowth(plannerHeapGrowth)
			c, err := flags.start(env)
			if err != nil {
				return err
			}
			if job.Shards > 1 {
				index := cmp.Or(os.Getenv("JOB_COMPLETION_INDEX"), "unset")
				if job.Shard, err = strconv.Atoi(index); err != nil || job.Shard < 0 || job.Shard >= job.Shards {
					return fmt.Errorf("JOB_COMPLETION_INDEX is %s, and --shards needs it from 0 to %d; run as an Indexed Job", index, job.Shards-1)
				}
			}
			job.Config, job.Log = c.config, c.log
			if job.Prometheus, err = prom.New(c.config); err != nil {
				return err
			}
			if job.Kube, err = client.New(c.kube, client.Options{Scheme: workload.Scheme()}); err != nil {
				return err
			}
			job.Kube = client.WithFieldOwner(job.Kube, planjob.Component)
			ctx, cancel := context.WithTimeout(cmd.Context(), deadline)
			defer cancel()
			return job.Run(ctx)
		},
	}
	flags.registerWithPrometheus(cmd)
	cmd.Flags().StringVar(&job.Install, "install-namespace", "", "the install's own namespace; workloads that another install scales are then left out")
	cmd.Flags().IntVar(&job.Shards, "shards", 1, "how many pods of an Indexed Job share the fleet")
	cmd.Flags().DurationVar(&deadline, "deadline", 10*time.Minute, "when to stop; what is left comes first in the next run")
	return cmd
}
