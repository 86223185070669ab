package testbed

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/workload"
)

// A cluster is the servers that all tests of a binary share.
type cluster struct {
	dir        string
	config     *rest.Config
	client     *kubernetes.Clientset
	objects    client.Client
	node       *node
	prometheus string
	cadvisor   string // The node's address.
	chart      string // Rendered with its default values.

	apiPort, etcdPort port
	apiServer         *Process
	daemons           []*Process
	stopNode          context.CancelFunc
}

func (c *cluster) start() (err error) {
	if c.dir, err = os.MkdirTemp("", "tidetable-testbed-"); err != nil {
		return err
	}
	var slow errgroup.Group
	slow.Go(func() error { return buildBinaries(c.path("bin")) })
	slow.Go(func() (err error) { c.chart, err = renderChart(); return })
	slow.Go(c.startServers)
	return slow.Wait()
}

func (c *cluster) startServers() error {
	c.apiPort, c.etcdPort, c.node = freePort(), freePort(), newNode()
	for _, step := range []func() error{
		c.writeCredentials, c.startEtcd, c.startPrometheus, c.startAPIServer, c.startControllers, c.startNode,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (c *cluster) stop() {
	if c.stopNode != nil {
		c.stopNode()
	}
	if c.apiServer != nil {
		c.apiServer.Kill()
	}
	for _, daemon := range c.daemons {
		daemon.Kill()
	}
	if err := os.RemoveAll(c.dir); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
}

func (c *cluster) path(name string) string { return filepath.Join(c.dir, name) }

// startDaemon starts a server that runs until the last test ends, and waits for it to answer at a URL, if given.
func (c *cluster) startDaemon(readyURL, tool string, args ...string) error {
	daemon, err := startProcess(exec.Command(Tool(tool), args...))
	if err != nil {
		return err
	}
	c.daemons = append(c.daemons, daemon)
	if readyURL == "" {
		return nil
	}
	return daemon.awaitReady(http.DefaultClient, readyURL)
}

func (c *cluster) writeCredentials() error {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	c.config = &rest.Config{
		Host:            "https://" + c.apiPort.String(),
		BearerToken:     rand.String(32),
		TLSClientConfig: rest.TLSClientConfig{CAData: certificate},
		QPS:             -1,
	}
	if c.client, err = kubernetes.NewForConfig(c.config); err != nil {
		return err
	}
	if c.objects, err = client.New(c.config, client.Options{Scheme: workload.Scheme()}); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(c.path("tls.crt"), certificate, 0o600),
		os.WriteFile(c.path("tls.key"), key, 0o600),
		os.WriteFile(c.path("signing.key"), signingKey, 0o600),
		os.WriteFile(c.path("tokens.csv"), []byte(c.config.BearerToken+",admin,admin,system:masters\n"), 0o600),
		c.writeKubeconfig(c.path("kubeconfig"), c.config.BearerToken, "default"),
	)
}

func (c *cluster) writeKubeconfig(path, token, namespace string) error {
	const name = "testbed"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: c.config.Host, CertificateAuthorityData: c.config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	}, path)
}

func (c *cluster) startEtcd() error {
	clients, peers := "http://"+c.etcdPort.String(), "http://"+FreeAddress()
	return c.startDaemon(clients+"/health", "etcd", "--data-dir", c.path("etcd"), "--unsafe-no-fsync",
		"--listen-client-urls", clients, "--advertise-client-urls", clients,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default="+peers)
}

func (c *cluster) startAPIServer() (err error) {
	c.apiServer, err = startProcess(exec.Command(Tool("kube-apiserver"),
		"--etcd-servers=http://"+c.etcdPort.String(),
		"--bind-address=127.0.0.1", fmt.Sprintf("--secure-port=%d", c.apiPort),
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--tls-cert-file="+c.path("tls.crt"), "--tls-private-key-file="+c.path("tls.key"),
		"--token-auth-file="+c.path("tokens.csv"), "--authorization-mode=RBAC",
		"--service-account-issuer=testbed",
		"--service-account-key-file="+c.path("signing.key"),
		"--service-account-signing-key-file="+c.path("signing.key"),
		// A call to a Service is refused at once, and never leaves the machine.
		"--service-cluster-ip-range=127.77.0.0/16",
		// It is on by default from 1.37.
		"--feature-gates=HPAScaleToZero=true",
		// As on OpenShift: blocking an owner's deletion takes a right that the chart does not grant.
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement"))
	if err != nil {
		return err
	}
	client, err := rest.HTTPClientFor(c.config)
	if err != nil {
		return err
	}
	return c.apiServer.awaitReady(client, c.config.Host+"/readyz")
}

func (c *cluster) startControllers() error {
	return c.startDaemon("", "kube-controller-manager", "--kubeconfig="+c.path("kubeconfig"),
		"--controllers=deployment,replicaset,statefulset,garbagecollector,horizontalpodautoscaling,serviceaccount,job,ttl-after-finished,resourcequota",
		"--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=500",
		"--horizontal-pod-autoscaler-sync-period=1s", "--horizontal-pod-autoscaler-downscale-stabilization=2s",
		"--horizontal-pod-autoscaler-cpu-initialization-period=1s", "--horizontal-pod-autoscaler-initial-readiness-delay=1s")
}

func (c *cluster) startPrometheus() error {
	cadvisor := httptest.NewServer(http.HandlerFunc(c.node.serveCadvisor))
	c.cadvisor = cadvisor.Listener.Addr().String()
	config := fmt.Sprintf(`{global: {scrape_interval: 1s},
  scrape_configs: [{job_name: kubelet, static_configs: [{targets: [%q], labels: {instance: %s}}]}]}`,
		c.cadvisor, nodeName)
	if err := os.WriteFile(c.path("prometheus.yaml"), []byte(config), 0o600); err != nil {
		return err
	}
	address := FreeAddress()
	c.prometheus = "http://" + address
	return c.startDaemon(c.prometheus+"/-/ready", "prometheus", prometheusFlags(c.path("prometheus.yaml"), address, c.path("prometheus"))...)
}

func prometheusFlags(config, address, dir string) []string {
	// Prometheus takes samples up to half a block old, so long blocks let history be written while it runs.
	block := fmt.Sprintf("%.0fh", 2*(longestHistory.Hours()+24))
	return []string{
		"--config.file=" + config, "--web.listen-address=" + address, "--web.enable-remote-write-receiver", "--storage.tsdb.path=" + dir,
		"--storage.tsdb.retention.time=" + block, "--storage.tsdb.min-block-duration=" + block, "--storage.tsdb.max-block-duration=" + block,
	}
}

func (c *cluster) startNode() error {
	ctx, cancel := context.WithCancel(context.Background())
	c.stopNode = cancel
	// From 1.36, a resize is checked against the Node. Being unschedulable keeps it out of the tests that make their own.
	room := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("64"), corev1.ResourceMemory: resource.MustParse("256Gi")}
	if _, err := c.client.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: nodeName}, Spec: corev1.NodeSpec{Unschedulable: true}, Status: corev1.NodeStatus{Capacity: room, Allocatable: room},
	}, metav1.CreateOptions{}); err != nil {
		return err
	}
	c.node.start(ctx, c.client)
	if err := c.node.registerMetricsAPI(ctx); err != nil {
		return err
	}
	// Prometheus takes some seconds to find its target.
	return poll(2*patience, func() error {
		if !c.node.scraped.Load() {
			return errors.New("the node has not been scraped")
		}
		return nil
	})
}
