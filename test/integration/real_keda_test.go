//go:build neighbours

package integration

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

// loopbackCertificates writes one that is its own authority, and does for both ends of a connection.
func loopbackCertificates(bed *testbed.Bed) (dir string) {
	public, private, err := ed25519.GenerateKey(nil)
	bed.Must(err)
	template := &x509.Certificate{IPAddresses: []net.IP{{127, 0, 0, 1}}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	bed.Must(err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	bed.Must(err)
	for _, name := range []string{"ca.crt", "tls.crt"} {
		bed.WriteFile(name, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	}
	return filepath.Dir(bed.WriteFile("tls.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))))
}

// The bed's API server has no certificate to proxy with, so its calls reach the adapter as anonymous.
const externalMetricsAPI = `
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.external.metrics.k8s.io}
spec: {group: external.metrics.k8s.io, version: v1beta1, groupPriorityMinimum: 100, versionPriority: 100,
  insecureSkipTLSVerify: true, service: {namespace: kube-system, name: metrics, port: %s}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: external-metrics}
rules: [{apiGroups: [external.metrics.k8s.io], resources: ['*'], verbs: [get, list]}, {nonResourceURLs: [/apis, /apis/*], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: external-metrics}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: external-metrics}
subjects: [{kind: User, name: 'system:anonymous'}]
`

func startKEDA(bed *testbed.Bed) (stop func()) {
	bed.InstallCRDs("-f", testbed.Neighbour("keda.src/config/crd/bases/"))
	certificates, operator, probe := loopbackCertificates(bed), testbed.FreeAddress(), testbed.FreeAddress()
	env := []string{"WATCH_NAMESPACE=" + bed.Namespace, "POD_NAMESPACE=" + bed.Namespace, "KEDA_CLUSTER_OBJECT_NAMESPACE=" + bed.Namespace}
	bed.StartProgram(testbed.Neighbour("keda-operator"), "http://"+probe+"/readyz", env,
		"--cert-dir="+certificates, "--metrics-service-bind-address="+operator, "--health-probe-bind-address="+probe, "--metrics-bind-address=0")
	_, port, _ := net.SplitHostPort(testbed.FreeAddress())
	bed.StartProgram(testbed.Neighbour("keda-adapter"), "", env,
		"--cert-dir="+certificates, "--metrics-service-address="+operator, "--bind-address=127.0.0.1", "--secure-port="+port, "--port=0",
		"--lister-kubeconfig="+bed.Kubeconfig, "--authentication-kubeconfig="+bed.Kubeconfig, "--authorization-kubeconfig="+bed.Kubeconfig,
		"--authentication-skip-lookup")
	api := bed.WriteFile("api.yaml", fmt.Sprintf(externalMetricsAPI, port))
	bed.Kubectl("apply", "-f", api).OK()
	return func() { bed.Kubectl("delete", "-f", api) }
}

func TestRealKEDAFollowsTheDocumentedTrigger(t *testing.T) {
	bed := testbed.NewAlone(t)
	term := terminal{t, bed}
	defer startKEDA(bed)()
	web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 2, Settings: brisk("default-replicas", "1", "windows", "daily, at least 6"), Model: steadyCPU(0.1)})
	applier := startInstall(bed)

	docs, err := os.ReadFile(testbed.Path("docs/neighbours.md"))
	bed.Must(err)
	triggers := strings.NewReplacer("http://prometheus-operated.monitoring.svc:9090", bed.StartScraper(true, map[string]*testbed.Server{"applier": applier}),
		`"shop"`, `"`+bed.Namespace+`"`, "\n", "\n  ").Replace(regexp.MustCompile("triggers:[^`]*").FindString(string(docs)))
	bed.Apply(`
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: web}
spec:
  scaleTargetRef: {name: web}
  pollingInterval: 1
  cooldownPeriod: 2
  ` + triggers).OK()
	web.AwaitEvent("FloorExported", "ScaledObject web")
	web.Set("windows", "daily, at least 8")
	web.AwaitReplicas(8)

	bed.Kubectl("annotate", "scaledobject/web", "autoscaling.keda.sh/paused-replicas=2").OK()
	web.AwaitReplicas(2)
	term.await("status", "web 2/2 LeftToKEDA")
	applier.AwaitReadings(5)
	bed.Must(web.Between(2, 2)())
	bed.Kubectl("annotate", "scaledobject/web", "autoscaling.keda.sh/paused-replicas-").OK()
	web.AwaitReplicas(8)

	web.Set("windows", "")
	web.AwaitReplicas(0)
	web.Set("windows", "daily, at least 4")
	web.AwaitReplicas(4)
	wantNoEvent(t, web, "from 2 to 8")
}
