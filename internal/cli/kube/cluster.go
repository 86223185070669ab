// Package kube is a command's way to the cluster: kubectl's flags, the workloads that they pick, and the installs.
package kube

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tidetable/tidetable/internal/cluster/config"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/shell"
)

// fieldManager must not begin with "kubectl", as Flux reverts what such a manager writes.
const fieldManager = "tidetable-cli"

// Workers bounds the requests that a command has under way for a fleet.
const Workers = 16

// Flags are kubectl's own, for the commands that a person runs against a cluster.
type Flags struct {
	kubeconfig                string
	overrides                 clientcmd.ConfigOverrides
	AllNamespaces             bool
	Selector                  string
	ConfigFile, prometheusURL string
}

// A Cluster is a connection, with the namespace that was asked for, or "" for all.
type Cluster struct {
	*Flags
	REST      *rest.Config
	Client    client.Client
	Namespace string
	// given is the file of --config, or nil.
	given *config.Config
	// Lacking names those of the installs' scalable resources that the cluster does not have.
	Lacking  []string
	installs Installs
	lookOnce sync.Once
}

// Register adds -n, --context and the rest of kubectl's flags. The seldom used ones work, but stay out of the help.
func (f *Flags) Register(cmd *cobra.Command) {
	// cli-runtime has these too, but imports the package plugin, which makes the linker keep every method of the program.
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	names.AuthOverrideFlags.Username.LongName, names.AuthOverrideFlags.Password.LongName = "", ""
	clientcmd.BindOverrideFlags(&f.overrides, cmd.Flags(), names)
	cmd.Flags().StringVar(&f.kubeconfig, "kubeconfig", "", "")
	for _, name := range []string{"as", "as-group", "as-uid", "certificate-authority", "client-certificate", "client-key", "cluster",
		"disable-compression", "insecure-skip-tls-verify", "proxy-url", "request-timeout", "server", "tls-server-name", "token", "user"} {
		_ = cmd.Flags().MarkHidden(name)
	}
	for name, usage := range map[string]string{"namespace": "the namespace", "context": "the kubeconfig's context", "kubeconfig": "the kubeconfig file"} {
		cmd.Flags().Lookup(name).Usage = usage + ", as for kubectl"
	}
	f.registerCompletions(cmd)
}

// RegisterMany adds -A and -l.
func (f *Flags) RegisterMany(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&f.AllNamespaces, "all-namespaces", "A", false, "every namespace")
	cmd.Flags().StringVarP(&f.Selector, "selector", "l", "", "only workloads with these labels")
}

// RegisterConfig adds the flags that stand in for an install's configuration.
func (f *Flags) RegisterConfig(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.ConfigFile, "config", "", "a configuration file, in place of the install's")
	cmd.Flags().StringVar(&f.prometheusURL, "prometheus-url", "", "Prometheus's URL, in place of the configuration's")
}

func (f *Flags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &f.overrides)
}

// Connect reads the kubeconfig and --config. It asks nothing of the cluster.
func (f *Flags) Connect() (*Cluster, error) {
	ctrllog.SetLogger(logr.Discard())
	c := &Cluster{Flags: f}
	if f.ConfigFile != "" {
		given, err := config.Load(f.ConfigFile)
		if err != nil {
			return nil, err
		}
		c.given = &given
	}
	var err error
	if c.REST, err = f.loader().ClientConfig(); clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("find the cluster: there is no kubeconfig with a current context; set KUBECONFIG, or give --kubeconfig or --context")
	} else if err != nil {
		return nil, fmt.Errorf("find the cluster: %w", err)
	}
	c.REST.QPS = -1
	if !f.AllNamespaces {
		if c.Namespace, _, err = f.loader().Namespace(); err != nil {
			return nil, fmt.Errorf("find the namespace: %w", err)
		}
	}
	if c.Client, err = client.New(c.REST, client.Options{Scheme: workload.Scheme()}); err != nil {
		return nil, fmt.Errorf("connect to the cluster: %w", err)
	}
	c.Client = client.WithFieldOwner(c.Client, fieldManager)
	return c, nil
}

// ClosingCommand matches the command that a fix ends in.
var ClosingCommand = regexp.MustCompile(`(kubectl (-n|tidetable|annotate)|helm -n) .*$`)

// FixInSameCluster is InSameCluster for a text that may end in a command.
func (f *Flags) FixInSameCluster(fix string) string {
	return ClosingCommand.ReplaceAllStringFunc(fix, f.InSameCluster)
}

// InSameCluster adds the --context and --kubeconfig that were given, so that a pasted command does not act elsewhere.
func (f *Flags) InSameCluster(command string) string {
	contextFlag := "--context"
	if strings.HasPrefix(command, "helm ") {
		contextFlag = "--kube-context"
	}
	for _, flag := range [][2]string{{contextFlag, f.overrides.CurrentContext}, {"--kubeconfig", f.kubeconfig}} {
		if flag[1] != "" {
			command += " " + flag[0] + "=" + shell.Quote(flag[1])
		}
	}
	return command
}
