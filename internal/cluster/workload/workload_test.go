package workload

import (
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tidetable/tidetable/internal/core/settings"
)

func TestPodPatternMatchesEveryLengthOfNameAndHash(t *testing.T) {
	for length := 1; length <= 253; length++ {
		name := strings.Repeat("a.", 127)[:length]
		pattern := regexp.MustCompile("^" + Ref{Deployment, "", name}.PodPattern() + "$")
		for hash := shortestHash; hash <= longestHash; hash++ {
			prefix := name + "-" + "5d4c7b8f96"[:hash] + "-"
			pod := prefix[:min(len(prefix), podPrefixLength)] + "x2x2x"
			if !pattern.MatchString(pod) || length > 1 && pattern.MatchString(strings.Replace(pod, ".", "x", 1)) {
				t.Fatalf("%s is wrong about %s, or takes a dot for any letter", pattern, pod)
			}
		}
	}
}

func TestCheckDistinct(t *testing.T) {
	long := strings.Repeat("a", 55)
	for _, c := range []struct {
		name, other string
		distinct    bool
	}{
		{"api", "api-gateway", true},
		{long, long + "-web", true},
		{long, long + "-db", false},
		{long + "-db", long, false},
		{long + "aaa-blue", long + "aaa-green", false},
		{"b" + long + "aaa", "c" + long + "aaa", true},
	} {
		if err := checkDistinct(neighbour{Ref: Ref{Deployment, "", c.name}}, []neighbour{{Ref: Ref{Deployment, "", c.other}}}); (err == nil) != c.distinct {
			t.Errorf("%s beside %s: %v", c.name, c.other, err)
		}
	}
}

var born = time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)

// podThat began to run after 10 s, and last changed its readiness at a time after its creation.
func podThat(ready corev1.ConditionStatus, after time.Duration, restarts int32) corev1.Pod {
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(born.Add(10 * time.Second))}}
	return corev1.Pod{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(born)}, Status: corev1.PodStatus{
		Phase:             corev1.PodRunning,
		Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, Status: ready, LastTransitionTime: metav1.NewTime(born.Add(after))}},
		ContainerStatuses: []corev1.ContainerStatus{{State: running, RestartCount: restarts}},
	}}
}

// owned makes pods those of the StatefulSet web.
func owned(pods ...corev1.Pod) []corev1.Pod {
	for i := range pods {
		pods[i].OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "StatefulSet", Name: "web", Controller: new(true)}}
	}
	return pods
}

func withPods(pods ...corev1.Pod) *Workload {
	w := &Workload{Ref: Ref{Kind: StatefulSet, Name: "web"}}
	w.Adopt(owned(pods...))
	return w
}

func TestFailingAndServing(t *testing.T) {
	pending := podThat(corev1.ConditionFalse, 0, 0)
	pending.Status.Phase = corev1.PodPending
	down := podThat(corev1.ConditionFalse, 4*time.Minute, 1)
	down.Status.ContainerStatuses[0].State.Running = nil
	for name, c := range map[string]struct {
		pod              corev1.Pod
		age              time.Duration
		failing, serving bool
	}{
		"Ready":                      {podThat(corev1.ConditionTrue, time.Minute, 3), time.Hour, false, true},
		"starting":                   {podThat(corev1.ConditionFalse, 0, 0), time.Minute, false, false},
		"overdue":                    {podThat(corev1.ConditionFalse, 0, 0), time.Hour, true, false},
		"crashing":                   {podThat(corev1.ConditionFalse, 0, 1), time.Minute, true, false},
		"lost readiness":             {podThat(corev1.ConditionFalse, 4*time.Minute, 0), 5 * time.Minute, true, true},
		"lost it after a restart":    {podThat(corev1.ConditionFalse, 4*time.Minute, 1), 5 * time.Minute, true, true},
		"crashed after it was Ready": {down, 5 * time.Minute, true, false},
		"Pending":                    {pending, time.Hour, false, false},
	} {
		w := withPods(c.pod)
		if failing, serving := w.States().Failing(born.Add(c.age), time.Minute) == 1, len(w.States().Serving()) == 1; failing != c.failing || serving != c.serving {
			t.Errorf("%s: failing %t, serving %t", name, failing, serving)
		}
	}
}

func TestTimeToStartIgnoresRestartsLapsesAndTheSlowestTenth(t *testing.T) {
	w := withPods(podThat(corev1.ConditionTrue, 9*time.Minute, 1), podThat(corev1.ConditionTrue, 50*time.Hour, 0))
	if got := w.States().TimeToStart(); got != 0 {
		t.Errorf("with no clean start, got %s", got)
	}
	for i := range 10 {
		w.Adopt(owned(podThat(corev1.ConditionTrue, time.Duration(i+1)*10*time.Second, 0)))
	}
	if got := w.States().TimeToStart(); got != 95*time.Second {
		t.Errorf("got %s", got)
	}
}

func TestTheFixSuitsTheTool(t *testing.T) {
	for manager, want := range map[string]string{
		"argocd-controller": "RespectIgnoreDifferences", "kustomize-controller": "Flux Kustomization", "helm": "Helm 4", "deploy.sh": "remove replicas",
	} {
		entries := []metav1.ManagedFieldsEntry{
			{Manager: "kube-controller-manager", FieldsV1: metav1.NewFieldsV1(`{"f:status":{"f:replicas":{}}}`)},
			{Manager: manager, FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:replicas":{}}}`)},
		}
		if got := LastWriter(entries).Fix("replicas"); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", manager, got, want)
		}
	}
}

func TestEachPodIsMeasuredByItsOwnContainers(t *testing.T) {
	pod := func(name, container string) corev1.Pod {
		p := podThat(corev1.ConditionTrue, time.Minute, 0)
		p.Name, p.Spec.Containers = name, []corev1.Container{{Name: container}}
		p.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2")}
		return p
	}
	w := withPods(pod("a", "old"), pod("b", "renamed"))
	w.Template = &w.Pods[1].Spec
	m := w.Measures(settings.Parse(nil, settings.Install{}))[0]
	if m.Err != nil || m.Request != 2 || m.RequestsOf("a")["old"] != 2 || m.RequestsOf("b")["renamed"] != 2 {
		t.Errorf("got %+v", m)
	}
}

func TestASlimPodsStartLeavesOutTheWaitForANode(t *testing.T) {
	created := time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC)
	since := func(kind corev1.PodConditionType, after time.Duration) corev1.PodCondition {
		return corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(created.Add(after))}
	}
	pod := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "web-0", CreationTimestamp: metav1.NewTime(created),
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "StatefulSet", Name: "web", Controller: new(true)}}},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{since(corev1.PodScheduled, 4*time.Minute), since(corev1.PodReady, 5*time.Minute)}},
	}
	SlimPod(&pod)
	w := withPods(pod)
	if got := w.States().TimeToStart(); got != 65*time.Second {
		t.Errorf("a start of a minute and its margin are %s", got)
	}
}
