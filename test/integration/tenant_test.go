package integration

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

func TestLongListsInAConfigMapDoNotExhaustThePlanner(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux caps a Go program's heap by ulimit -d")
	}
	bed := testbed.New(t)
	listOf := func(entries int, form string) string { return fmt.Sprintf(form, strings.Repeat("{},", entries)+"{}") }
	packed := func(key, form string) map[string][]byte {
		var data bytes.Buffer
		writer := gzip.NewWriter(&data)
		_, err := writer.Write([]byte(listOf(690_000, form)))
		bed.Must(err)
		bed.Must(writer.Close())
		return map[string][]byte{key: data.Bytes()}
	}
	var apps []*testbed.App
	for name, object := range map[string]corev1.ConfigMap{
		"targets":  {BinaryData: packed("revisions.json.gz", `{"format":1,"targets":[%s]}`)},
		"hidden":   {BinaryData: packed("revisions.json.gz", `{"format":1,"TARGETS":[%s],"targets":[]}`)},
		"sizes":    {BinaryData: packed("revisions.json.gz", `{"format":1,"requests":{"sizes":[%s]}}`)},
		"days":     {BinaryData: packed("ledger.json.gz", `{"format":1,"days":[%s]}`)},
		"schedule": {Data: map[string]string{"schedule.json": listOf(340_000, `{"format":1,"targets":[%s]}`)}},
		"status":   {Data: map[string]string{"status.json": listOf(340_000, `{"format":1,"changes":[%s]}`)}},
	} {
		app := bed.Deploy(testbed.Spec{Name: name, Settings: brisk(), Model: steadyCPU(1)})
		object.ObjectMeta = metav1.ObjectMeta{Name: store.Name(app.Ref), Labels: map[string]string{store.ManagedByKey: store.ManagedBy}}
		if name == "days" {
			object.Name, object.Labels[store.ManagedByKey] = store.LedgerName(app.Ref), "tidetable-planner"
		}
		_, err := bed.Client.CoreV1().ConfigMaps(bed.Namespace).Create(t.Context(), &object, metav1.CreateOptions{})
		bed.Must(err)
		apps = append(apps, app)
	}
	bed.Kubectl("annotate", "configmap", "tidetable-targets", "tidetable.io/rollback-to=previous").OK()

	// The cap is half of the chart's limit. Each core has threads and workers of its own, so their number is fixed.
	planner := bed.Command("tidetable", "planner", "--config", bed.ConfigFile(), "--kubeconfig", bed.KubeconfigOf("planner"))
	capped := exec.Command("sh", append([]string{"-c", `ulimit -s 1024 && ulimit -d 262144 && exec "$@"`, "sh"}, planner.Args...)...)
	capped.Env = append(planner.Env, "GOMAXPROCS=2")
	testbed.Run(t, capped).OK()
	for _, app := range apps {
		if planned, err := recordOf(t, bed, app).Schedule(); planned == nil {
			t.Errorf("%s has no new schedule: %v", app.Name, err)
		}
	}
}
