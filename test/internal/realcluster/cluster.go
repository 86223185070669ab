// Package realcluster runs the chart and the test application on the cluster of the current kubeconfig.
package realcluster

import (
	"context"
	"flag"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

var (
	// PrometheusURL is as a pod sees it.
	PrometheusURL = flag.String("prometheus-url", "", "Prometheus' address, as seen from a pod")
	moreValues    = flag.String("set", "", "more chart values, such as smaller requests so that two tests fit on one node")
	// ClusterWide asks for the default install, of which a cluster can hold only one.
	ClusterWide = flag.Bool("cluster-wide", false, "serve all namespaces, so that the uninstall hands back every Deployment in the cluster")
	// Image names Tidetable's.
	Image = flag.String("image", "tidetable:dev", "Tidetable's image")
	// AppImage names the image of test/app.
	AppImage = flag.String("app-image", "tidetable-testapp:dev", "the image of test/app")
)

// A Cluster has one new namespace for Tidetable, and one for applications.
type Cluster struct {
	Client       *kubernetes.Clientset
	System, Apps string
	// Release differs from run to run, as it names the webhook's configuration, which is cluster-wide.
	Release string

	t testing.TB
}

// Connect makes the namespaces, which go when the test ends.
func Connect(t testing.TB) *Cluster {
	testbed.NeedTools(t)
	c := &Cluster{t: t}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	c.Must(err)
	config.QPS, config.Timeout = -1, 20*time.Second
	c.Client, err = kubernetes.NewForConfig(config)
	c.Must(err)
	c.System, c.Apps = c.newNamespace("system"), c.newNamespace("apps")
	c.Release = strings.Replace(c.System, "-system", "", 1)
	return c
}

// newNamespace gives a name of its own to each run, so that none finds another's history in Prometheus.
func (c *Cluster) newNamespace(purpose string) string {
	namespaces := c.Client.CoreV1().Namespaces()
	namespace, err := namespaces.Create(c.t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "tidetable-e2e-" + purpose + "-",
		Labels:       map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}, metav1.CreateOptions{})
	c.Must(err)
	c.t.Cleanup(func() { c.Must(namespaces.Delete(context.Background(), namespace.Name, metav1.DeleteOptions{})) })
	return namespace.Name
}

// Must ends the test on an error.
func (c *Cluster) Must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// Note adds a line to the timeline.
func Note(text string) { fmt.Println(time.Now().UTC().Format(time.TimeOnly), text) }

// Await ends the test unless a condition comes to hold in time.
func (c *Cluster) Await(what string, limit time.Duration, holds func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			c.t.Fatalf("waited %s for %s", limit, what)
		}
	}
}

// Run runs kubectl or helm in a namespace.
func (c *Cluster) Run(tool, namespace string, args ...string) testbed.Result {
	c.t.Helper()
	return testbed.Run(c.t, exec.Command(testbed.Tool(tool), append([]string{"--namespace", namespace}, args...)...))
}

// Kubectl runs in the applications' namespace, and must succeed.
func (c *Cluster) Kubectl(args ...string) string {
	c.t.Helper()
	return c.Run("kubectl", c.Apps, args...).OK().Stdout
}

// Apply applies a manifest in the applications' namespace.
func (c *Cluster) Apply(manifest string) {
	c.t.Helper()
	cmd := exec.Command(testbed.Tool("kubectl"), "--namespace", c.Apps, "apply", "-f", "-")
	cmd.Stdin = strings.NewReader(manifest)
	testbed.Run(c.t, cmd).OK()
}

// Install installs the chart with values written as key=value, and waits until its pods are Ready.
func (c *Cluster) Install(values ...string) {
	c.t.Helper()
	c.InstallFrom(testbed.Path("manifests/chart"), values...)
}

// InstallFrom is Install with another chart.
func (c *Cluster) InstallFrom(chart string, values ...string) {
	c.t.Helper()
	colon := strings.LastIndex(*Image, ":")
	if colon < 0 {
		c.t.Fatalf("-image %s has no tag", *Image)
	}
	values = slices.Concat([]string{"image.repository=" + (*Image)[:colon], "image.tag=" + (*Image)[colon+1:], "prometheus.url=" + *PrometheusURL}, values)
	if *moreValues != "" {
		values = append(values, *moreValues)
	}
	if !*ClusterWide {
		values = append(values, "namespaces={"+c.Apps+"}")
	}
	c.t.Cleanup(func() {
		if c.t.Failed() {
			c.t.Log(c.Run("kubectl", c.Apps, "get", "events", "--field-selector=involvedObject.kind=Deployment", "--sort-by=.metadata.creationTimestamp").Stdout)
			c.t.Log(c.Run("kubectl", c.System, "logs", "--prefix", "--tail=40", "--selector=app.kubernetes.io/name=tidetable").Stdout)
		}
		c.Run("helm", c.System, "uninstall", c.Release, "--no-hooks", "--ignore-not-found").OK()
	})
	Note("helm install")
	c.Run("helm", c.System, "install", c.Release, chart, "--wait", "--set", strings.Join(values, ",")).OK()
	Note("Tidetable is Ready")
}
