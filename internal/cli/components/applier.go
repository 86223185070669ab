package components

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidetable/tidetable/internal/applier"
	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/cluster/prom"
)

// Applier returns the command applier.
func Applier(env term.Env) *cobra.Command {
	var flags componentFlags
	var server applier.Server
	options := applier.Options{Now: env.Now}
	cmd := &cobra.Command{
		Use:   "applier",
		Short: "Follow the schedules, with live usage as a floor",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.Interval < 100*time.Millisecond {
				return fmt.Errorf("--interval %s is too short; give at least 100ms", options.Interval)
			}
			if options.Placeholders != "" && server.LeaderElectionNamespace == "" {
				return errors.New("--placeholders needs the install's namespace; give --leader-election-namespace")
			}
			term.SetHeapGrowth(applierHeapGrowth)
			c, err := flags.start(env)
			if err != nil {
				return err
			}
			server.Kube, options.Config, options.Log, options.Install = c.kube, c.config, c.log, server.LeaderElectionNamespace
			server.Lacking = c.lacking
			if server.Prometheus, err = prom.New(c.config); err != nil {
				return err
			}
			return applier.Run(cmd.Context(), server, options)
		},
	}
	flags.registerWithPrometheus(cmd)
	cmd.Flags().DurationVar(&options.Interval, "interval", 15*time.Second, "the time between two readings of live usage")
	cmd.Flags().BoolVar(&server.LeaderElect, "leader-elect", false, "take the Lease tidetable-applier first, so that replicas can stand by")
	cmd.Flags().StringVar(&server.LeaderElectionNamespace, "leader-election-namespace", "", "the Lease's namespace, when not the pod's; it also tells this install from another")
	cmd.Flags().StringVar(&options.Placeholders, "placeholders", "", "the PodTemplate, in the Lease's namespace, that placeholders are made from")
	cmd.Flags().StringVar(&server.MetricsAddress, "metrics-address", ":8080", "where to serve /metrics")
	cmd.Flags().StringVar(&server.HealthAddress, "health-address", ":8081", "where to serve /healthz and /readyz")
	return cmd
}
