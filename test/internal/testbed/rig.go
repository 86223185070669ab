package testbed

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// RigNamespace is where a Rig's release is, and RigWebhook names its webhook's Secret and Service.
const (
	RigNamespace = "tidetable"
	RigWebhook   = "tidetable-webhook"
)

// A Rig is a cluster-wide install for a benchmark. It has no controllers and no node, whose work would be measured too.
type Rig struct {
	// Config has every right.
	Config *rest.Config
	// Dir is removed by Stop.
	Dir                    string
	EtcdURL, PrometheusURL string
	// Servers holds etcd, the API server and Prometheus by name.
	Servers map[string]*Process
	// Resize turns requests.enabled on, if it is set before Start.
	Resize bool
	// WebhookAddress is where a started webhook serves admission.
	WebhookAddress string

	cluster        cluster
	applierMetrics port
}

// Start builds the binaries, starts etcd and the API server, and grants the chart's rights. Call Stop even if it fails.
func (r *Rig) Start() (err error) {
	c := &r.cluster
	if c.dir, err = os.MkdirTemp("", "tidetable-rig-"); err != nil {
		return err
	}
	c.apiPort, c.etcdPort, r.applierMetrics = freePort(), freePort(), freePort()
	r.Dir, r.WebhookAddress = c.dir, FreeAddress()
	r.EtcdURL, r.PrometheusURL = "http://"+c.etcdPort.String(), "http://"+FreeAddress()
	// A benchmark writes in minutes what a cluster does in hours, and so outruns compaction.
	if err := errors.Join(checkTools(), os.Setenv("ETCD_QUOTA_BACKEND_BYTES", fmt.Sprint(int64(8<<30)))); err != nil {
		return err
	}
	var slow errgroup.Group
	slow.Go(func() error { return buildBinaries(c.path("bin")) })
	slow.Go(func() error {
		for _, step := range []func() error{c.writeCredentials, c.startEtcd, c.startAPIServer, r.install} {
			if err := step(); err != nil {
				return err
			}
		}
		r.Config, r.Servers = c.config, map[string]*Process{"etcd": c.daemons[0], "apiserver": c.apiServer}
		return nil
	})
	return slow.Wait()
}

// Stop ends all that the Rig started.
func (r *Rig) Stop() { r.cluster.stop() }

func (r *Rig) install() error {
	c := &r.cluster
	manifests, err := exec.Command(Tool("helm"), "template", "tidetable", Path("manifests/chart"), "--namespace", RigNamespace, fmt.Sprint("--set=requests.enabled=", r.Resize),
		"--set=prometheus.url="+r.PrometheusURL, "--show-only=templates/rbac.yaml", "--show-only=templates/webhook.yaml").CombinedOutput()
	if err != nil {
		return fmt.Errorf("render the chart: %w\n%s", err, manifests)
	}
	create := exec.Command(Tool("kubectl"), "--kubeconfig", c.path("kubeconfig"), "--cache-dir", c.path("cache"), "create", "--validate=false", "-f", "-")
	create.Stdin = strings.NewReader(fmt.Sprintf("apiVersion: v1\nkind: Namespace\nmetadata: {name: %s}\n%s", RigNamespace, manifests))
	if output, err := create.CombinedOutput(); err != nil {
		return fmt.Errorf("install the chart: %w\n%s", err, output)
	}
	return os.WriteFile(c.path("config.yaml"), fmt.Appendf(nil, "prometheus: {url: %q}\nresize: %t", r.PrometheusURL, r.Resize), 0o600)
}

// StartPrometheus starts it on a folder of blocks, which it leaves as they are. It scrapes the applier.
func (r *Rig) StartPrometheus(blocks string, scrape time.Duration) error {
	c := &r.cluster
	config := fmt.Sprintf(`scrape_configs: [{job_name: applier, honor_labels: true, scrape_interval: %s, static_configs: [{targets: [%q]}]}]`,
		scrape, r.applierMetrics)
	if err := os.WriteFile(c.path("prometheus.yaml"), []byte(config), 0o600); err != nil {
		return err
	}
	err := c.startDaemon(r.PrometheusURL+"/-/ready", "prometheus", "--config.file="+c.path("prometheus.yaml"),
		"--web.listen-address="+strings.TrimPrefix(r.PrometheusURL, "http://"), "--web.enable-remote-write-receiver",
		"--storage.tsdb.path="+blocks, "--storage.tsdb.retention.time=60d", "--storage.tsdb.max-block-duration=2h")
	r.Servers["prometheus"] = c.daemons[len(c.daemons)-1]
	return err
}

// A Sample is one series' value.
type Sample struct {
	Labels map[string]string
	Value  float64
}

// Write sends samples of one metric and one time to Prometheus.
func (r *Rig) Write(metric string, at time.Time, samples []Sample) error {
	all := make([]*series, len(samples))
	for i, sample := range samples {
		all[i] = newSeries(metric, sample.Labels)
		all[i].add(at, sample.Value)
	}
	return remoteWrite(r.PrometheusURL, all...)
}

// StartComponent starts "planner", "applier" or "webhook" under its service account, and waits until a server is ready.
func (r *Rig) StartComponent(ctx context.Context, component string, flags ...string) (*Process, error) {
	c := &r.cluster
	request, err := c.client.CoreV1().ServiceAccounts(RigNamespace).CreateToken(ctx, "tidetable-"+component,
		&authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(86400))}}, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	kubeconfig, health := c.path(component+".kubeconfig"), FreeAddress()
	if err := c.writeKubeconfig(kubeconfig, request.Status.Token, RigNamespace); err != nil {
		return nil, err
	}
	args := append([]string{component, "--config", c.path("config.yaml"), "--kubeconfig", kubeconfig}, flags...)
	switch component {
	case "applier":
		args = append(args, "--health-address="+health, "--metrics-address="+r.applierMetrics.String(),
			"--leader-elect", "--leader-election-namespace="+RigNamespace)
	case "webhook":
		args = append(args, "--health-address="+health, "--metrics-address="+FreeAddress(), "--address="+r.WebhookAddress)
	}
	cmd := exec.Command(c.binary(), args...)
	cmd.Env = append(os.Environ(), "TMPDIR="+c.dir)
	process, err := startProcess(cmd)
	if err != nil {
		return nil, err
	}
	c.daemons = append(c.daemons, process)
	if component == "planner" {
		return process, nil
	}
	return process, process.awaitReady(http.DefaultClient, "http://"+health+"/readyz")
}

// Command returns one of a person's commands, with every right.
func (r *Rig) Command(ctx context.Context, args ...string) (*exec.Cmd, error) {
	c := &r.cluster
	kubeconfig := c.path("person.kubeconfig")
	err := c.writeKubeconfig(kubeconfig, r.Config.BearerToken, RigNamespace)
	return exec.CommandContext(ctx, c.binary(), append(args, "--kubeconfig", kubeconfig)...), err
}

// ConfigFile is the configuration that the components run with.
func (r *Rig) ConfigFile() string { return r.cluster.path("config.yaml") }
