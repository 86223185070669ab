//go:build e2e

// Package e2e tests the image and the chart on the cluster of the current kubeconfig, with real pods.
package e2e

import (
	"fmt"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tidetable/tidetable/schedule"
	"github.com/tidetable/tidetable/test/internal/load"
)

// A watch follows one Deployment and its schedule, and notes each change in the timeline.
type watch struct {
	*cluster
	name string
	wave load.Wave

	replicas, ready int32
	plan            *schedule.Schedule
	noted           map[string]string
}

func (w *watch) look() {
	w.t.Helper()
	d := w.deployment(w.name)
	w.replicas, w.ready = *d.Spec.Replicas, d.Status.ReadyReplicas
	w.noteChange("pods", fmt.Sprintf("%d replicas, %d Ready", w.replicas, w.ready))
	if w.wave.Period > 0 {
		w.noteChange("load", fmt.Sprintf("load is %g requests a second", w.wave.Rate(time.Now())))
	}

	stored, err := w.client.CoreV1().ConfigMaps(w.apps).Get(w.t.Context(), "tidetable-"+w.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && stored.Data["schedule.json"] == "" {
		return
	}
	w.must(err)
	w.plan, err = schedule.Parse([]byte(stored.Data["schedule.json"]))
	w.must(err)
	w.noteChange("plan", fmt.Sprintf("revision %d, trusted %t: %s", w.plan.Revision, w.plan.Trusted, w.plan.Why))
}

func (w *watch) noteChange(subject, text string) {
	if w.noted[subject] != text {
		w.noted[subject] = text
		w.note(w.name + ": " + text)
	}
}

// until keeps looking until a time, or until a condition holds, and reports whether it did.
func (w *watch) until(deadline time.Time, holds func() bool) bool {
	w.t.Helper()
	for w.look(); !holds(); w.look() {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(500 * time.Millisecond)
	}
	return true
}

func (w *watch) await(what string, limit time.Duration, holds func() bool) {
	w.t.Helper()
	if !w.until(time.Now().Add(limit), holds) {
		w.t.Fatalf("%s: waited %s for %s", w.name, limit, what)
	}
}

func never() bool { return false }

func TestTheWholeLoop(t *testing.T) {
	// At 5 ms a request, the peak needs 4 pods to keep to 70% of 100m, and the trough 1.
	const defaultReplicas, atPeak, mostAtTrough = 6, 4, 2
	wave := load.Wave{Shape: load.Square, Low: 6, High: 44, Period: 300 * time.Second}

	c := connect(t)
	c.note("helm install")
	// The default delay is as long as this period, and would bridge every trough.
	c.install(fmt.Sprint("defaultReplicas=", defaultReplicas), "trainEvaluatePeriod=1m", "defaults.scale-down-delay=30s")
	c.note("Tidetable is Ready")
	c.deploy(server{name: "web", work: 5 * time.Millisecond, request: "100m", limit: "500m"})
	c.deploy(server{name: "idle", request: "10m", limit: "500m"})
	web := &watch{cluster: c, name: "web", noted: map[string]string{}}
	idle := &watch{cluster: c, name: "idle", noted: map[string]string{}}
	web.look()

	c.note("kubectl annotate deployment web tidetable.io/enabled=true")
	// The reply is the object as admitted, so this count is the webhook's and not the applier's.
	stamp := c.kubectl("annotate", "deployment/web", "tidetable.io/enabled=true",
		"-o", `jsonpath={.spec.replicas} {.metadata.annotations.tidetable\.io/default-replicas}`)
	if want := fmt.Sprint(defaultReplicas, defaultReplicas); stamp != want {
		t.Fatalf("the stamp is %q, want %q", stamp, want)
	}
	web.await("the default replicas", 2*time.Minute, func() bool { return web.ready == defaultReplicas })

	c.startLoad("web", wave, 80*time.Minute)
	web.wave = wave
	web.await("a trusted schedule", 8*wave.Period, func() bool {
		trusted := web.plan != nil && web.plan.Trusted
		if !trusted && web.replicas < defaultReplicas {
			t.Fatalf("web fell to %d replicas with no trusted schedule", web.replicas)
		}
		return trusted
	})
	fmt.Println(c.kubectl("get", "configmap", "tidetable-web", "-o", `go-template={{printf "%.1500s" (index .data "schedule.txt")}}`))

	// A rise proves something only if it starts from the trough's count.
	inTrough := func() bool { return web.replicas <= mostAtTrough && web.ready <= mostAtTrough }
	web.await("the first trough", 2*wave.Period, inTrough)
	followed := time.Now()
	for range 2 {
		rise := wave.NextRise(time.Now())
		web.until(rise.Add(-time.Second), never)
		if web.until(rise.Add(wave.Period/2), func() bool { return web.ready < atPeak }) {
			t.Errorf("web has %d Ready pods %s after the rise, want %d", web.ready, time.Since(rise).Round(time.Second), atPeak)
		}
		web.until(rise.Add(wave.Period/2), never)
		web.await("the pods to leave after the fall", wave.Period/2, inTrough)
	}
	answered, failed := 0, 0
	for _, second := range c.outcomes("web") {
		if second.Start.After(followed) {
			answered, failed = answered+len(second.Milliseconds), failed+second.Failed
		}
	}
	c.note(fmt.Sprintf("web: since the first trough, %d requests answered and %d failed", answered, failed))
	if answered == 0 || failed > 0 {
		t.Errorf("%d requests were answered and %d failed", answered, failed)
	}

	c.note("kubectl annotate deployment web tidetable.io/enabled-")
	c.kubectl("annotate", "deployment/web", "tidetable.io/enabled-")
	web.await("the hand-back", time.Minute, func() bool { return web.replicas == defaultReplicas })
	c.note("kubectl scale deployment web --replicas=5")
	c.kubectl("scale", "deployment/web", "--replicas=5")
	if web.until(time.Now().Add(45*time.Second), func() bool { return web.replicas != 5 }) {
		t.Errorf("web was scaled to %d after it was handed back", web.replicas)
	}

	c.note("idle opts in, and is pinned at 1")
	c.kubectl("annotate", "deployment/idle", "tidetable.io/enabled=true")
	c.kubectl("wait", "configmap/tidetable-idle", "--for=create", "--timeout=2m")
	c.kubectl("annotate", "configmap/tidetable-idle", "tidetable.io/pin=1 for 2h")
	idle.await("the pin", time.Minute, func() bool { return idle.replicas == 1 })
	c.note("helm uninstall")
	c.run("helm", c.system, "uninstall", release, "--wait").OK()
	c.note("Tidetable is gone")
	idle.look()
	web.look()
	if idle.replicas != defaultReplicas || web.replicas != 5 {
		t.Errorf("the uninstall left idle with %d replicas and web with %d, want %d and 5", idle.replicas, web.replicas, defaultReplicas)
	}
}
