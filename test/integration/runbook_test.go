package integration

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

// runInShell runs a line as it would be pasted.
func runInShell(t *testing.T, bed *testbed.Bed, line string) testbed.Result {
	t.Helper()
	kubectl := bed.Command("kubectl")
	shell := exec.CommandContext(t.Context(), "bash", "-c", `PATH="$0:$PATH"; `+line, filepath.Dir(kubectl.Path))
	shell.Env, shell.Dir = kubectl.Env, kubectl.Dir
	return testbed.Run(t, shell)
}

func runbookCommands(t *testing.T) (commands []string) {
	t.Helper()
	page, err := os.ReadFile(testbed.Path("docs/runbook.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)\n```").FindAllStringSubmatch(string(page), -1) {
		commands = append(commands, strings.Split(block[1], "\n")...)
	}
	return commands
}

// installAsTheRunbookHasIt puts the chart in the namespace tidetable, where the plugin of a later test must not find it.
func installAsTheRunbookHasIt(t *testing.T, bed *testbed.Bed) {
	const install = "tidetable"
	bed.Helm("install", install, testbed.Path("manifests/chart"), "--namespace", install, "--create-namespace", "--no-hooks",
		"--set=prometheus.url="+bed.Prometheus.URL+",warmUp=2s,webhook.enabled=false,namespaces={"+bed.Namespace+"}").OK()
	t.Cleanup(func() {
		ctx, options, all := context.Background(), metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}, metav1.ListOptions{}
		bed.Must(bed.Client.CoordinationV1().Leases(install).DeleteCollection(ctx, options, all))
		bed.Must(bed.Client.CoreV1().ConfigMaps(install).DeleteCollection(ctx, options, all))
		bed.Must(bed.Client.CoreV1().Secrets(install).DeleteCollection(ctx, options, all))
		bed.Must(bed.Client.AppsV1().Deployments(install).DeleteCollection(ctx, options, all))
		bed.Must(bed.Client.BatchV1().Jobs(install).DeleteCollection(ctx, options, all))
	})
	bed.Kubectl("-n", install, "create", "rolebinding", bed.Namespace, "--role=tidetable-applier-self",
		"--serviceaccount="+bed.Namespace+":"+bed.Namespace+"-tidetable-applier").OK()
	bed.StartApplier("--leader-elect", "--leader-election-namespace="+install)
}

// The page's commands run in its order. It runs alone, as some of them take in the whole cluster.
func TestEveryCommandOfTheRunbookDoesWhatItSays(t *testing.T) {
	bed := testbed.NewAlone(t)
	term := terminal{t, bed}
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk("default-replicas", "2"), Model: steadyCPU(0.2)})
	publishFlat(t, bed, web, 3, oneDay)
	publishFlat(t, bed, web, 6, oneDay)
	installAsTheRunbookHasIt(t, bed)
	web.AwaitReplicas(6)
	web.AwaitRollout()
	awaitHold(t, bed, web, "")
	term.await("doctor", "ok applier", "ok lease", "0 errors")
	_, err := bed.Client.CoreV1().Events(bed.Namespace).Create(t.Context(), &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: "as-the-scheduler-would"}, Type: corev1.EventTypeWarning, Reason: "FailedScheduling",
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: bed.Namespace, Name: "web-1"}, LastTimestamp: metav1.NewTime(time.Now()),
	}, metav1.CreateOptions{})
	bed.Must(err)

	steps := []struct {
		command, prints string
		// event and replicas are what follows, if anything does.
		event    string
		replicas int32
	}{
		{command: "tidetable status", prints: "web 6/6"},
		{command: "tidetable show", prints: "schedule 6"},
		{command: "tidetable doctor", prints: "0 errors"},
		{command: "tidetable pin", replicas: 12},
		{command: "tidetable pause", event: "ControlSet: paused"},
		{command: "tidetable resume web", replicas: 6},
		{command: "tidetable history", prints: " 3 6 +3 "},
		{command: "tidetable rollback web", replicas: 3},
		{command: "tidetable rollback -A", event: "rolled back to default-replicas", replicas: 2},
		{command: "tidetable resume -A", replicas: 6},
		{command: "get configmap", prints: "FROM (UTC) REPLICAS"},
		{command: "rollback-to=previous", replicas: 3},
		{command: "pin='8", replicas: 8},
		{command: "paused=true", prints: "annotated"},
		{command: "paused-", replicas: 6},
		{command: "describe deployment", prints: "pinned at 8"},
		{command: "scale deployment", event: "from 10 to 6"},
		{command: "describe pods", prints: "Name: tidetable-applier-"},
		{command: "rollout restart", prints: "restarted"},
		{command: "patch cronjob", prints: "patched"},
		{command: "create job", prints: "created"},
		{command: "--at-least", replicas: 12},
		{command: "tidetable resume web", replicas: 6},
		{command: "max-replicas=200", prints: "annotated"},
		{command: "get events", prints: "FailedScheduling"},
		{command: "describe resourcequota"},
		{command: "ignore=", prints: "annotated"},
	}
	commands := runbookCommands(t)
	if len(commands) != len(steps) {
		t.Fatalf("the runbook has %d commands, and this test knows %d", len(commands), len(steps))
	}
	for i, step := range steps {
		if !strings.Contains(commands[i], step.command) {
			t.Fatalf("command %d of the runbook is %q, want one with %q", i+1, commands[i], step.command)
		}
		screen{runInShell(t, bed, commands[i]), t, commands[i]}.says(step.prints)
		if step.event != "" {
			web.AwaitEvent(step.event)
		}
		if step.replicas > 0 {
			web.AwaitReplicas(step.replicas)
		}
	}
	term.await("show web", "maximum 200").omits("Problem: tidetable.io/", "Override:")
}
