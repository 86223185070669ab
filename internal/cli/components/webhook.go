package components

import (
	"github.com/spf13/cobra"

	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/webhook"
)

// Webhook returns the command webhook.
func Webhook(env term.Env) *cobra.Command {
	var common componentFlags
	var options webhook.Options
	cmd := &cobra.Command{
		Use:   "webhook",
		Short: "Stamp default replicas on workloads as they opt in",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			term.SetHeapGrowth(webhookHeapGrowth)
			c, err := common.start(env)
			if err != nil {
				return err
			}
			install := c.config.Install()
			options.Defaults, options.Queries, options.PlannerPeriod = install.Defaults, install.Queries, install.PlannerPeriod
			options.PrometheusURLs = []string{c.config.Prometheus.URL, c.config.Prometheus.LiveURL}
			return webhook.Run(cmd.Context(), c.kube, options)
		},
	}
	common.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&options.Namespace, "namespace", "tidetable", "the namespace of the webhook's Service and Secret")
	flags.StringVar(&options.Name, "name", "tidetable-webhook", "the name of its Service, Secret and MutatingWebhookConfiguration")
	flags.StringVar(&options.Address, "address", ":9443", "where to serve admission requests")
	flags.StringVar(&options.MetricsAddress, "metrics-address", ":8080", "where to serve /metrics")
	flags.StringVar(&options.HealthAddress, "health-address", ":8081", "where to serve /healthz and /readyz")
	return cmd
}
