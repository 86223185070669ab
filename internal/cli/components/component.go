// Package components holds the commands that run in the cluster.
package components

import (
	"cmp"
	"fmt"
	"log/slog"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/cluster/config"
	"github.com/tidetable/tidetable/internal/cluster/workload"
)

// componentFlags are what the parts that run in the cluster have in common.
type componentFlags struct {
	configFile, kubeconfig, prometheusURL string
}

// A component is a part's configuration, its way to the API server, and its log.
type component struct {
	config config.Config
	kube   *rest.Config
	log    *slog.Logger
	// lacking names those of the scalable resources that the cluster does not have.
	lacking []string
}

func (f *componentFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.configFile, "config", "", "the install's configuration file")
	cmd.Flags().StringVar(&f.kubeconfig, "kubeconfig", "", "the kubeconfig file, when not running in a pod")
}

func (f *componentFlags) registerWithPrometheus(cmd *cobra.Command) {
	f.register(cmd)
	cmd.Flags().StringVar(&f.prometheusURL, "prometheus-url", "", "Prometheus's URL, in place of the configuration's")
}

func (f *componentFlags) start(env term.Env) (component, error) {
	c := component{log: slog.New(slog.NewTextHandler(env.Err, nil))}
	ctrllog.SetLogger(logr.FromSlogHandler(c.log.Handler()))
	klog.SetSlogLogger(c.log)
	var err error
	if c.config, err = config.Load(f.configFile); err != nil {
		return c, err
	}
	c.config.Prometheus.URL = cmp.Or(f.prometheusURL, c.config.Prometheus.URL)
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	if c.kube, err = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig(); err != nil {
		return c, fmt.Errorf("find the cluster: %w; run in a pod, or give --kubeconfig", err)
	}
	// The API server's own fairness does the limiting, and the number of workers bounds the load.
	c.kube.QPS = -1
	c.lacking, err = workload.AddScalable(c.kube, c.config.Scalable)
	for _, resource := range c.lacking {
		c.log.Warn("a kind is left out until the cluster has it, with a scale subresource", "resource", resource)
	}
	return c, err
}

// The heap may grow by this percentage between collections. The planner and the applier have CPU to spare, and hold
// a fleet in memory. The webhook holds next to nothing, and each collection delays the requests that meet it.
const (
	plannerHeapGrowth = 50
	applierHeapGrowth = 10
	webhookHeapGrowth = 400
)
