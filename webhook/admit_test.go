package webhook

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/shell"
)

// written returns a Deployment with settings given as key=value, and with fields that no Kubernetes has yet.
func written(replicas int, image string, pairs ...string) []byte {
	annotations := map[string]string{"team": "shop"}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		annotations[settings.Prefix+key] = value
	}
	encoded, _ := json.Marshal(annotations)
	return fmt.Appendf(nil, `{"metadata": {"annotations": %s, "future": 1},
		"spec": {"replicas": %d, "future": [true], "template": {"spec": {"containers": [{"image": %q}]}}}}`, encoded, replicas, image)
}

func web(replicas int, pairs ...string) []byte { return written(replicas, "web:1", pairs...) }

var noRecords = fake.NewClientBuilder().Build()

// admit returns the object as the API server would store it, and the warnings.
func admit(t testing.TB, defaults map[string]string, before, after []byte) ([]byte, []string) {
	t.Helper()
	var request admission.Request
	request.Kind = metav1.GroupVersionKind(workload.Deployment.GroupVersionKind)
	request.Namespace, request.Name, request.OldObject.Raw, request.Object.Raw = "shop", "web", before, after
	response := failOpen(reviewer{settings.Install{Defaults: defaults}, noRecords, newNamespaces(noRecords)}.review).Handle(t.Context(), request)
	if err := response.Complete(request); err != nil || !response.Allowed {
		t.Fatalf("not admitted: %v, %v", response.Result, err)
	}
	if response.Patch == nil {
		return after, response.Warnings
	}
	patch, err := jsonpatch.DecodePatch(response.Patch)
	if err != nil {
		t.Fatal(err)
	}
	stored, err := patch.Apply(after)
	if err != nil {
		t.Fatal(err)
	}
	return stored, response.Warnings
}

func TestAdmission(t *testing.T) {
	const on = "enabled=true"
	five := map[string]string{"default-replicas": "5"}
	tests := map[string]struct {
		defaults            map[string]string
		before, after, want []byte // No want means unchanged.
		warning             string
	}{
		"create records the manifest's count":  {after: web(3, on), want: web(3, on, "default-replicas=3")},
		"create takes the install's if higher": {defaults: five, after: web(3, on), want: web(5, on, "default-replicas=5")},
		"create keeps its own if higher":       {defaults: five, after: web(8, on), want: web(8, on, "default-replicas=8")},
		"create gets exactly a given default":  {defaults: five, after: web(8, on, "default-replicas=2"), want: web(2, on, "default-replicas=2")},
		"the paper's spelling is not doubled":  {after: web(1, on, "defaultReplicas=4"), want: web(4, on, "defaultReplicas=4")},
		"the stamp keeps to the maximum": {
			after: web(1, on, "default-replicas=9", "max-replicas=6"), want: web(6, on, "default-replicas=9", "max-replicas=6")},
		"the stamp keeps to the minimum": {
			after: web(1, on, "default-replicas=2", "min-replicas=3"), want: web(3, on, "default-replicas=2", "min-replicas=3")},
		"create at zero stays there": {defaults: five, after: web(0, on)},

		"opting in raises to the default":  {defaults: five, before: web(2), after: web(2, on), want: web(5, on, "default-replicas=5")},
		"opting in never lowers":           {before: web(7), after: web(7, on, "default-replicas=2")},
		"opting in while dropping a count": {before: web(7), after: web(1, on), want: web(7, on, "default-replicas=7"), warning: "kept 7 replicas, not 1"},
		"opting in while going to zero":    {before: web(7), after: web(0, on), want: web(0, on, "default-replicas=7")},
		"leaving observe is opting in":     {before: web(4, on, "mode=observe"), after: web(4, on), want: web(4, on, "default-replicas=4")},

		"a lower count is not applied":       {before: web(7, on), after: web(3, on), want: web(7, on), warning: "kubectl scale"},
		"a higher count is":                  {before: web(7, on), after: web(9, on)},
		"zero is":                            {before: web(7, on), after: web(0, on)},
		"a return from zero is":              {defaults: five, before: web(0, on), after: web(1, on)},
		"the night's low count is not reset": {before: web(2, on, "default-replicas=6"), after: written(2, "web:2", on, "default-replicas=6")},
		"opting out changes nothing":         {before: web(7, on), after: web(3)},
		"settings alone do not opt in":       {defaults: five, after: web(1, "min-replicas=3")},
		"observe only warns":                 {before: web(7, on), after: web(3, on, "mode=observe", "tolerance=lots"), warning: "tidetable.io/tolerance"},
		"observe can be the install's mode":  {defaults: map[string]string{"mode": "observe"}, after: web(3, on)},

		"an unknown key":             {before: web(2, on), after: web(2, on, "min-replica=2"), warning: "did you mean min-replicas"},
		"a bad default is left":      {after: web(3, on, "defaultReplicas=many"), warning: "tidetable.io/default-replicas"},
		"a bad value lowers nothing": {after: web(8, on, "default-replicas=2", "step=0"), warning: "tidetable.io/step"},
		"a bad opt-in keeps the last": {
			before: web(7, on), after: web(3, "enabled=ture"), want: web(7, "enabled=ture"), warning: "tidetable.io/enabled"},
		"an unreadable object": {after: []byte(`{"spec": {"replicas": "three"}}`), warning: "left this workload as it is"},

		"an undo that drops and revives settings": {
			before: written(7, "web:2", on, "targets=cpu=60%, memory=80%"), after: web(7, "mode=observe"),
			warning: "kubectl -n shop annotate deployment web --overwrite " +
				"tidetable.io/enabled=true tidetable.io/mode- 'tidetable.io/targets=cpu=60%, memory=80%'"},
		"an undo too long to print": {
			before: written(7, "web:2", on, "windows="+strings.Repeat("x", 3000)), after: web(7, on), warning: "last ReplicaSet"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			if test.want == nil {
				test.want = test.after
			}
			got, warnings := admit(t, test.defaults, test.before, test.after)
			if !jsonpatch.Equal(got, test.want) {
				t.Errorf("stored\n%s\nwant\n%s", got, test.want)
			}
			if text := strings.Join(warnings, "\n"); !strings.Contains(text, test.warning) || test.warning == "" && text != "" {
				t.Errorf("warned %q, want %q", text, test.warning)
			}
			if again, _ := admit(t, test.defaults, test.before, got); !jsonpatch.Equal(again, got) {
				t.Errorf("a second call changed it to\n%s", again)
			}
		})
	}
}

func TestAPanicAdmitsUnchanged(t *testing.T) {
	response := failOpen(func(context.Context, admission.Request) (verdict, error) { panic("two\nlines") }).Handle(t.Context(), admission.Request{})
	want := []string{"NotReviewed: Tidetable left this workload as it is: panic: two lines; apply it again if its count is wrong"}
	if !response.Allowed || len(response.Patches) > 0 || !cmp.Equal(response.Warnings, want) {
		t.Errorf("got %+v", response)
	}
}

func TestAQuotedValueReachesKubectlIntact(t *testing.T) {
	for _, text := range []string{"a=70%", "it's $HOME; `x` * !", "two\nlines, it's \"so\" \\ é"} {
		quoted := shell.Quote(text)
		got, err := exec.Command("bash", "-c", "printf %s "+quoted).Output()
		if err != nil || string(got) != text || strings.Contains(quoted, "\n") {
			t.Errorf("%s gave %q, want %q (%v)", quoted, got, text, err)
		}
	}
}

func BenchmarkAdmission(b *testing.B) {
	before, after := web(7, "enabled=true", "time-zone=Europe/Kyiv"), web(1, "enabled=true", "time-zone=Europe/Kyiv")
	for b.Loop() {
		admit(b, nil, before, after)
	}
}
