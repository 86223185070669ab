//go:build neighbours

package integration

import (
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

func startVPA(bed *testbed.Bed) (stop func()) {
	bed.InstallCRDs("-f", testbed.Neighbour("vpa.src/deploy/vpa-v1-crd-gen.yaml"))
	start := func(program string, args ...string) {
		metrics := testbed.FreeAddress()
		bed.StartProgram(testbed.Neighbour(program), "http://"+metrics+"/metrics", []string{"NAMESPACE=" + bed.Namespace},
			append(args, "--kubeconfig="+bed.Kubeconfig, "--vpa-object-namespace="+bed.Namespace, "--address="+metrics)...)
	}
	certificates := loopbackCertificates(bed)
	_, port, _ := net.SplitHostPort(testbed.FreeAddress())
	start("vpa-admission", "--register-by-url", "--webhook-address=https://127.0.0.1", "--webhook-port="+port, "--port="+port,
		"--client-ca-file="+certificates+"/ca.crt", "--tls-cert-file="+certificates+"/tls.crt", "--tls-private-key="+certificates+"/tls.key")
	bed.Kubectl("wait", "--for=create", "mutatingwebhookconfiguration/vpa-webhook-config", "--timeout=1m").OK()
	start("vpa-recommender", "--recommender-interval=2s")
	start("vpa-updater", "--updater-interval=2s")
	return func() { bed.Kubectl("delete", "mutatingwebhookconfiguration", "vpa-webhook-config") }
}

// The bounds meet, since a VPA with minutes of history finds any request good enough.
const vpaOnCPU = `
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata: {name: %s}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: %[1]s}
  updatePolicy: {updateMode: %s}
  resourcePolicy: {containerPolicies: [{containerName: "*", controlledResources: [cpu], minAllowed: {cpu: 400m}, maxAllowed: {cpu: 400m}}]}`

func TestRealVPAKeepsItsResourceAndTidetableTheOther(t *testing.T) {
	bed := testbed.NewAlone(t)
	defer startVPA(bed)()
	startResizing(bed)
	deploy := func(name string, settings map[string]string) *testbed.App {
		return deployOversized(bed, testbed.Spec{Name: name, Settings: settings, Model: testbed.Model{MetricsAPI: true}})
	}
	resized := brisk("requests", "auto", "min-replicas", "3")
	before, inPlace, evicted := deploy("before", nil), deploy("in-place", resized), deploy("evicted", resized)
	apps := []*testbed.App{before, inPlace, evicted}
	bed.Apply(fmt.Sprintf(vpaOnCPU, before.Name, "InPlaceOrRecreate")).OK()
	awaitRequests(bed, before, "cpu", "400m")
	for key, value := range resized {
		before.Set(key, value)
	}
	planSizes(t, bed, apps...)
	before.AwaitEvent("RequestsLeftAlone", "cpu is left alone, as VPA before")
	awaitRequests(bed, inPlace, "cpu", "264m")
	awaitRequests(bed, evicted, "cpu", "264m")

	bed.Apply(fmt.Sprintf(vpaOnCPU, inPlace.Name, "InPlaceOrRecreate")).OK()
	bed.Apply(fmt.Sprintf(vpaOnCPU, evicted.Name, "Recreate")).OK()
	settle := func() {
		t.Helper()
		for _, app := range apps {
			awaitRequests(bed, app, "cpu", "400m")
			awaitRequests(bed, app, "memory", "208Mi")
			app.AwaitReady(3)
		}
		versions := func() (all []string) {
			for _, app := range apps {
				all = append(all, podsOf(bed, app, ".metadata.name")...)
				all = append(all, podsOf(bed, app, ".spec.containers[0].resources.requests")...)
			}
			return all
		}
		settled := versions()
		bed.Consistently(10*time.Second, func() error {
			if now := versions(); !slices.Equal(now, settled) {
				return fmt.Errorf("the pods were %q, and are %q", settled, now)
			}
			return nil
		})
	}
	// Until the next plan, Tidetable does not know of those two.
	settle()
	bed.Plan().OK()
	inPlace.AwaitEvent("RequestsLeftAlone", "cpu is left alone, as VPA in-place")
	settle()
	bed.Kubectl("rollout", "restart", "deployment").OK()
	for _, app := range apps {
		app.AwaitRollout()
	}
	settle()

	// The count goes by the request that the pods have: 1.35 cores need five of 400m at 70%, and four are outside the tolerance.
	setCPU(before, 1.35)
	before.AwaitReplicas(5)
	before.Set("enabled", "")
	awaitRequests(bed, before, "memory", "1Gi")
	awaitRequests(bed, before, "cpu", "400m")
}
