//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tidetable/tidetable/test/internal/load"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

var (
	image         = flag.String("image", "tidetable:dev", "Tidetable's image")
	appImage      = flag.String("app-image", "tidetable-testapp:dev", "the image of test/app")
	prometheusURL = flag.String("prometheus-url", "", "Prometheus' address, as seen from a pod")
	clusterWide   = flag.Bool("cluster-wide", false, "serve all namespaces, so that the uninstall hands back every Deployment in the cluster")
)

const release = "tidetable-e2e"

// A cluster is that of the current kubeconfig, with one new namespace for Tidetable and one for applications.
type cluster struct {
	t            *testing.T
	client       *kubernetes.Clientset
	system, apps string
}

func connect(t *testing.T) *cluster {
	testbed.NeedTools(t)
	c := &cluster{t: t}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	c.must(err)
	config.QPS = -1
	c.client, err = kubernetes.NewForConfig(config)
	c.must(err)
	c.system, c.apps = c.newNamespace("system"), c.newNamespace("apps")
	return c
}

// newNamespace gives a name of its own to each run, so that none finds another's history in Prometheus.
func (c *cluster) newNamespace(purpose string) string {
	namespaces := c.client.CoreV1().Namespaces()
	namespace, err := namespaces.Create(c.t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: release + "-" + purpose + "-",
		Labels:       map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}, metav1.CreateOptions{})
	c.must(err)
	c.t.Cleanup(func() { c.must(namespaces.Delete(context.Background(), namespace.Name, metav1.DeleteOptions{})) })
	return namespace.Name
}

func (c *cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// note adds a line to the timeline.
func (c *cluster) note(text string) { fmt.Println(time.Now().UTC().Format(time.TimeOnly), text) }

func (c *cluster) run(tool, namespace string, args ...string) testbed.Result {
	c.t.Helper()
	return testbed.Run(c.t, exec.Command(testbed.Tool(tool), append([]string{"--namespace", namespace}, args...)...))
}

// kubectl runs in the applications' namespace.
func (c *cluster) kubectl(args ...string) string {
	c.t.Helper()
	return c.run("kubectl", c.apps, args...).OK().Stdout
}

// install installs the chart with values written as key=value, and waits until its pods are Ready.
func (c *cluster) install(values ...string) {
	c.t.Helper()
	colon := strings.LastIndex(*image, ":")
	if colon < 0 {
		c.t.Fatalf("-image %s has no tag", *image)
	}
	values = append(values, "image.repository="+(*image)[:colon], "image.tag="+(*image)[colon+1:], "prometheus.url="+*prometheusURL)
	if !*clusterWide {
		values = append(values, "namespaces={"+c.apps+"}")
	}
	c.t.Cleanup(func() {
		if c.t.Failed() {
			c.t.Log(c.run("kubectl", c.apps, "get", "events", "--sort-by=.metadata.creationTimestamp").Stdout)
			c.t.Log(c.run("kubectl", c.system, "logs", "--prefix", "--tail=40", "--selector=app.kubernetes.io/name=tidetable").Stdout)
		}
		c.run("helm", c.system, "uninstall", release, "--no-hooks", "--ignore-not-found").OK()
	})
	c.run("helm", c.system, "install", release, testbed.Path("manifests/chart"), "--wait", "--set", strings.Join(values, ",")).OK()
}

const restricted = `securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, ` +
	`capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}`

func (c *cluster) apply(manifest string) {
	c.t.Helper()
	cmd := exec.Command(testbed.Tool("kubectl"), "--namespace", c.apps, "apply", "-f", "-")
	cmd.Stdin = strings.NewReader(manifest)
	testbed.Run(c.t, cmd).OK()
}

// A server is a Deployment of test/app behind a Service.
type server struct {
	name string
	// work is the CPU time of one request, and request and limit are a pod's CPU.
	work           time.Duration
	request, limit string
}

func (c *cluster) deploy(s server) {
	c.t.Helper()
	c.apply(fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers:
        - name: app
          image: %[2]s
          imagePullPolicy: IfNotPresent
          args: [serve, -work=%[3]s, -start=5s]
          resources: {requests: {cpu: %[4]s}, limits: {cpu: %[5]s}}
          readinessProbe: {httpGet: {path: /ready, port: 8080}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 10}
          lifecycle: {preStop: {sleep: {seconds: 3}}}
          %[6]s
---
apiVersion: v1
kind: Service
metadata: {name: %[1]s}
spec: {selector: {app: %[1]s}, ports: [{port: 8080}]}
`, s.name, *appImage, s.work, s.request, s.limit, restricted))
	c.kubectl("rollout", "status", "deployment/"+s.name, "--timeout=2m")
}

// startLoad loads a Service from a pod beside it.
func (c *cluster) startLoad(service string, wave load.Wave, length time.Duration) {
	c.t.Helper()
	c.apply(fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: load-%[1]s}
spec:
  restartPolicy: Never
  containers:
    - name: load
      image: %[2]s
      imagePullPolicy: IfNotPresent
      args: [load, -service=%[1]s, -shape=%[3]s, -low=%[4]g, -high=%[5]g, -period=%[6]s, -duration=%[7]s]
      resources: {requests: {cpu: 100m}}
      %[8]s
`, service, *appImage, wave.Shape, wave.Low, wave.High, wave.Period, length, restricted))
	c.kubectl("wait", "pod/load-"+service, "--for=condition=Ready", "--timeout=2m")
}

// outcomes returns what became of a Service's load so far.
func (c *cluster) outcomes(service string) (seconds []load.Second) {
	c.t.Helper()
	for line := range strings.Lines(c.kubectl("logs", "load-"+service)) {
		var second load.Second
		c.must(json.Unmarshal([]byte(line), &second))
		seconds = append(seconds, second)
	}
	return seconds
}

func (c *cluster) deployment(name string) *appsv1.Deployment {
	c.t.Helper()
	d, err := c.client.AppsV1().Deployments(c.apps).Get(c.t.Context(), name, metav1.GetOptions{})
	c.must(err)
	return d
}
