package cli

import (
	"log/slog"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tidetable/tidetable/internal/config"
	"github.com/tidetable/tidetable/webhook"
)

func newWebhookCommand(env Env) *cobra.Command {
	var configFile, kubeconfig string
	var options webhook.Options
	cmd := &cobra.Command{
		Use:   "webhook",
		Short: "Stamp default replicas on Deployments as they opt in",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := config.Load(configFile)
			if err != nil {
				return err
			}
			cluster, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
			if err != nil {
				return err
			}
			ctrllog.SetLogger(logr.FromSlogHandler(slog.NewTextHandler(env.Err, nil)))
			install := cfg.Install()
			options.Defaults, options.Queries, options.PlannerPeriod = install.Defaults, install.Queries, install.PlannerPeriod
			return webhook.Run(cmd.Context(), cluster, options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&configFile, "config", "", "the install's configuration file")
	flags.StringVar(&kubeconfig, "kubeconfig", "", "the kubeconfig file, when not running in a pod")
	flags.StringVar(&options.Namespace, "namespace", "tidetable", "the namespace of the webhook's Service and Secret")
	flags.StringVar(&options.Name, "name", "tidetable-webhook", "the name of its Service, Secret and MutatingWebhookConfiguration")
	flags.StringVar(&options.Address, "address", ":9443", "where to serve admission requests")
	flags.StringVar(&options.MetricsAddress, "metrics-address", ":8080", "where to serve /metrics")
	flags.StringVar(&options.HealthAddress, "health-address", ":8081", "where to serve /healthz and /readyz")
	return cmd
}
