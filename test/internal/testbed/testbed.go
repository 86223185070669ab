// Package testbed runs Tidetable's real binaries against a real etcd, API server, controller manager and Prometheus,
// all on loopback. Only the node is simulated: it starts pods, and reports their usage from a [Model].
//
// The servers start once for a test binary, whose TestMain must call [Main]. Each test gets a namespace:
//
//	bed := testbed.New(t)
//	web := bed.Deploy(testbed.Spec{Name: "web", Settings: map[string]string{"enabled": "true"}})
//	bed.StartApplier()
//	web.Change(func(m *testbed.Model) { m.CPU = testbed.Flat(2.5) })
//	web.AwaitReplicas(4)
package testbed

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes"
)

const (
	// patience is generous, because it only matters to a test that fails.
	patience     = 90 * time.Second
	pollInterval = 200 * time.Millisecond
)

var (
	shared      cluster
	startShared = sync.OnceValue(shared.start)
	bedsMade    atomic.Int32
)

// Main runs the tests, stops the servers if any test started them, and returns the exit code.
func Main(m *testing.M) int {
	// These tests mostly wait, so more can run at once than there are cores. The command line still overrides this.
	if err := flag.Set("test.parallel", "8"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer shared.stop()
	return m.Run()
}

// A Bed is one test's part of the cluster. Its methods end the test when they fail.
type Bed struct {
	Namespace string
	// Client has every right.
	Client kubernetes.Interface
	// Kubeconfig is a file with every right, whose context is in Namespace.
	Kubeconfig string
	// Prometheus is the way by which this bed's planner and applier reach the real one.
	Prometheus *Proxy

	t     testing.TB
	dir   string
	alone bool
	// victoriaMetrics is the URL of this bed's own, if it has one.
	victoriaMetrics string

	chart        string
	config       []byte
	grantRights  func()
	registerHook func()
	webhookPort  port
}

// New returns a bed for a test that runs in parallel with others.
func New(t *testing.T) *Bed {
	t.Helper()
	t.Parallel()
	return newBed(t, false)
}

// NewAlone returns a bed for a top-level test that disturbs the whole cluster, and so runs while no other does.
func NewAlone(t testing.TB) *Bed {
	t.Helper()
	return newBed(t, true)
}

// NeedTools skips a test under -short, and fails it if `make tools` has not run. A test with a bed need not call it.
func NeedTools(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("an integration test")
	}
	if err := errors.Join(checkTools(), noteSources()); err != nil {
		t.Fatal(err)
	}
}

func newBed(t testing.TB, alone bool) *Bed {
	t.Helper()
	NeedTools(t)
	if err := startShared(); err != nil {
		t.Fatal(err)
	}
	b := &Bed{Client: shared.client, t: t, dir: t.TempDir(), alone: alone, chart: shared.chart, webhookPort: freePort()}
	b.Namespace = b.NewNamespace()
	b.Kubeconfig = filepath.Join(b.dir, "kubeconfig")
	b.Must(shared.writeKubeconfig(b.Kubeconfig, shared.config.BearerToken, b.Namespace))
	b.Prometheus = newProxy(b)
	b.config = fmt.Appendf(nil, `{"prometheus": {"url": %q}, "namespaces": [%q], "warmUp": "2s"}`, b.Prometheus.URL, b.Namespace)
	b.grantRights, b.registerHook = sync.OnceFunc(b.applyRBAC), sync.OnceFunc(b.applyWebhook)
	return b
}

// NewNamespace makes a further namespace, which this bed's planner, applier and webhook do not serve.
func (b *Bed) NewNamespace() string {
	b.t.Helper()
	name := fmt.Sprintf("bed-%d", bedsMade.Add(1))
	core := b.Client.CoreV1()
	_, err := core.Namespaces().Create(b.t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	b.Must(err)
	b.t.Cleanup(func() {
		// Only these cost anything to leave behind.
		ctx, options, all := context.Background(), metav1.DeleteOptions{}, metav1.ListOptions{}
		b.Must(b.Client.AutoscalingV2().HorizontalPodAutoscalers(name).DeleteCollection(ctx, options, all))
		b.Must(b.Client.AppsV1().Deployments(name).DeleteCollection(ctx, options, all))
		b.Must(b.Client.AppsV1().StatefulSets(name).DeleteCollection(ctx, options, all))
	})
	b.Eventually(func() error {
		_, err := core.ServiceAccounts(name).Get(b.t.Context(), "default", metav1.GetOptions{})
		return err
	})
	return name
}

// Must ends the test on an error.
func (b *Bed) Must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// Eventually waits until a check passes, and ends the test with its last error if it never does.
func (b *Bed) Eventually(check func() error) {
	b.t.Helper()
	b.Must(poll(patience, check))
}

// Consistently ends the test if a check fails at any time within a span.
func (b *Bed) Consistently(span time.Duration, check func() error) {
	b.t.Helper()
	for end := time.Now().Add(span); time.Now().Before(end); time.Sleep(pollInterval) {
		b.Must(check())
	}
	b.Must(check())
}

func poll(limit time.Duration, check func() error) error {
	for end := time.Now().Add(limit); ; {
		began := time.Now()
		err := check()
		if err == nil {
			return nil
		}
		if time.Now().After(end) {
			return fmt.Errorf("after %s: %w", limit, err)
		}
		// A check that runs a program must leave the cores to what it is waiting for.
		time.Sleep(min(max(pollInterval, 3*time.Since(began)), time.Second))
	}
}

// WriteFile writes a file that lasts as long as the test, and returns its path.
func (b *Bed) WriteFile(name, content string) string {
	b.t.Helper()
	path := filepath.Join(b.dir, name)
	b.Must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// WithoutAPIServer kills the API server, calls a function, and starts the server again on the same data.
// It needs a bed from [NewAlone].
func (b *Bed) WithoutAPIServer(meanwhile func()) {
	b.t.Helper()
	if !b.alone {
		b.t.Fatal("stopping the API server would fail other tests: use testbed.NewAlone")
	}
	shared.apiServer.Kill()
	defer func() { b.Must(shared.startAPIServer()) }()
	meanwhile()
}

// Since reports whether the cluster is of a minor version of Kubernetes 1, or later.
func (b *Bed) Since(minor uint) bool {
	b.t.Helper()
	info, err := b.Client.Discovery().ServerVersion()
	b.Must(err)
	return version.MustParseGeneric(info.GitVersion).Minor() >= minor
}
