package applier

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/control"
	"github.com/tidetable/tidetable/schedule"
)

func TestRefusedConfigMapsKeepNoSurge(t *testing.T) {
	for name, prepare := range map[string]func(*harness){"none can be made": func(*harness) {}, "none can be changed": func(h *harness) { h.publish(1) }} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, 3)
			prepare(h)
			h.refuseConfigMaps()
			h.load = 28
			h.run(8)
			h.wantReplicas(40)
			h.wantWarning("ScheduleNotStored", "exceeded quota")

			// It stays at the count of the opt-in, as no hand-back to that could be stored.
			h.load = 0.1
			h.run(8)
			h.wantReplicas(3)

			h.load = 28
			h.run(8)
			h.restart()
			h.load = 1.2
			h.run(8)
			h.wantReplicas(2)
		})
	}
}

func TestTheStatusIsStoredOnceItCanBe(t *testing.T) {
	h := newHarness(t, 3)
	h.publish(1)
	h.refuseConfigMaps()
	h.load = 7
	h.run(4)
	h.refuse, h.load = func(client.Object) error { return nil }, 0.1
	h.run(8)
	h.wantReplicas(2)
	if s := h.status(); !s.Active || s.OptInReplicas != 3 || len(s.Problems) > 0 {
		t.Errorf("got %+v", s)
	}

	// The hand-back is made once, though it cannot be noted.
	h.refuseConfigMaps()
	h.set("enabled=")
	h.run(8)
	h.wantReplicas(3)
	if got := h.told(string(decide.HandedBack), ""); got != 1 {
		t.Errorf("it was handed back %d times", got)
	}
}

func TestAFailedScaleIsToldAndTriedAgain(t *testing.T) {
	h := newHarness(t, 3, "default-replicas=5")
	h.refuse = func(object client.Object) error {
		if _, ok := object.(*appsv1.Deployment); ok {
			return errors.New("etcd is full")
		}
		return nil
	}
	h.run(3)
	h.wantWarning("WriteFailed", "etcd is full")
	h.refuse = func(client.Object) error { return nil }
	h.run(1)
	h.wantReplicas(5)
}

func TestRefusedPodsAndHistoryAreTold(t *testing.T) {
	h := newHarness(t, 3)
	d := h.deployment()
	d.Status.Conditions = []appsv1.DeploymentCondition{{Type: appsv1.DeploymentReplicaFailure, Status: corev1.ConditionTrue, Message: "exceeded quota: pods"}}
	h.must(h.kube.Status().Update(h.ctx, d))
	h.run(1)
	h.must(h.record().Publish(h.ctx, h.kube, &schedule.Schedule{Warnings: []schedule.Warning{{Reason: "HistoryNotStored", Message: "exceeded quota: maps"}}}, nil))
	h.run(3)
	h.wantWarning("PodsRefused", "exceeded quota: pods")
	h.wantWarning("HistoryNotStored", "exceeded quota: maps")
}

func TestALongHoldIsTold(t *testing.T) {
	h := newHarness(t, 3, "tolerance=lots")
	h.run(int(decide.LongHold / interval))
	if h.told("HeldTooLong", "") != 0 {
		t.Error("it was told early")
	}
	h.run(2)
	h.wantWarning("HeldTooLong", "InvalidSetting")
}

func TestAPausedFloorOutlivesARestart(t *testing.T) {
	keda := metav1.OwnerReference{APIVersion: "keda.sh/v1alpha1", Kind: "ScaledObject", Name: "web", UID: "2", Controller: new(true)}
	for name, owners := range map[string][]metav1.OwnerReference{"an HPA": nil, "KEDA": {keda}} {
		h := newHarness(t, 3)
		h.addHPA("web", 2, owners...)
		h.publish(30)
		h.run(2)
		h.control(control.PausedKey, "true")
		h.publish(5)
		h.run(8)
		h.restart()
		h.run(8)
		if h.metric(h.appliers[0], "tidetable_floor_replicas", "web") != 30 {
			t.Errorf("under %s the floor is %g, want 30", name, h.metric(h.appliers[0], "tidetable_floor_replicas", "web"))
		}
	}
}

func TestThePlannersEstimateIsNotEchoedAsSeenLive(t *testing.T) {
	h := newHarness(t, 3, "targets=cpu=70%,memory=70%")
	h.addHPA("web", 2)
	h.each = map[string]float64{settings.Memory: 8e8}
	h.publish(3, schedule.Target{Name: settings.Memory, Amount: 7e8, Request: 1e9, FixedPart: 8e8, Quietest: new(8e8), LeftOut: true})
	h.run(3)
	h.wantWarning("TargetLeftOut", "memory")
	if seen := h.status().SeenLive; len(seen) != 0 {
		t.Errorf("with no pod added, it has seen %v", seen)
	}
}

func TestIdleCPUStopsTheClimbAcrossARestart(t *testing.T) {
	h := newHarness(t, 2)
	h.load, h.each = 0, map[string]float64{settings.CPU: 0.85}
	h.run(20)
	stopped := h.replicas()
	if seen := h.status().SeenLive[settings.CPU]; stopped > 8 || math.Abs(seen-0.85) > 0.01 {
		t.Fatalf("it ran up to %d replicas, and has seen %g", stopped, seen)
	}
	h.restart()
	h.run(20)
	h.wantReplicas(stopped)
}

func TestAMistypedControlHoldsAndIsTold(t *testing.T) {
	h := newHarness(t, 6, "default-replicas=1")
	h.run(1)
	h.control(settings.Prefix+"pause", "true")
	h.control(settings.Prefix+"max-replicas", "9")
	h.run(8)
	h.wantReplicas(6)
	h.wantWarning(string(decide.InvalidControl), "write tidetable.io/paused")
	h.wantWarning(string(decide.InvalidControl), "annotate the workload")
}

func TestTheTimetableMentionsAPinWhileItIsInForce(t *testing.T) {
	h := newHarness(t, 3)
	h.publish(3)
	mentioned := func() bool {
		return strings.Contains(h.record().Object.Data["schedule.txt"], "pinned at 8 until Mon 2 Mar 2026 09:02 UTC")
	}
	h.control(control.PinKey, "8 for 2m")
	h.run(1)
	if !mentioned() {
		t.Errorf("once it is set:\n%s", h.record().Object.Data["schedule.txt"])
	}
	h.publish(4)
	if !mentioned() {
		t.Error("the next plan dropped it")
	}
	h.run(8)
	if mentioned() {
		t.Error("it outlived the pin")
	}
}

func TestOneOfTwoInstallsStandsAside(t *testing.T) {
	h := newHarness(t, 3)
	second := h.newApplier("second")
	second.defaults.Defaults = map[string]string{"min-replicas": "9"}
	h.appliers = append(h.appliers, second)
	h.run(60)
	h.wantReplicas(3)
	h.wantWarning("OtherInstall", "the install in second also serves it")
	if h.told("OtherInstall", "the one in second stands aside; uninstall") != 1 || h.metric(second, "tidetable_problem", "OtherInstall") != 1 {
		t.Errorf("the second does not say so: %+v", h.events)
	}
	if outcome, err := (Releaser{Kube: h.kube, Install: "second"}).Release(h.ctx, workload.Of(h.deployment())); outcome != "" || err != nil {
		t.Errorf("the second's uninstall handed back what is the first's: %q, %v", outcome, err)
	}

	// It takes over from one that has gone without a word, and keeps it when that comes back.
	h.appliers = h.appliers[1:]
	h.run(29)
	h.wantReplicas(9)
	h.appliers = append(h.appliers, h.newApplier("first"))
	h.run(60)
	h.wantReplicas(9)
}

func TestAReleaseThatCannotPauseSaysSo(t *testing.T) {
	h := newHarness(t, 1, "default-replicas=3")
	h.refuseConfigMaps()
	_, err := Releaser{Kube: h.faulty, Pause: "true"}.Release(h.ctx, workload.Of(h.deployment()))
	h.wantReplicas(3)
	if err == nil || !strings.Contains(err.Error(), "remove its annotation") {
		t.Errorf("got %v", err)
	}
}

func TestAGuardThatCannotBeReadIsTold(t *testing.T) {
	h := newHarness(t, 3, "targets=cpu=auto", "guard=latency<0.25")
	a := h.appliers[0]
	a.defaults.Queries = []string{"latency"}
	a.Live = func(ctx context.Context, queries []prom.Query) []prom.Reading {
		readings := h.live(ctx, queries)
		readings[len(readings)-1].Err = errors.New("it has no series")
		return readings
	}
	h.load = 2
	h.run(3)
	h.wantWarning("GuardUnknown", "it has no series")
}

func TestAnExportedFloorWithinTheHPAsToleranceIsReachedOnce(t *testing.T) {
	h := newHarness(t, 20)
	h.addHPA("web", 2, metav1.OwnerReference{APIVersion: "keda.sh/v1alpha1", Kind: "ScaledObject", Name: "web", UID: "1", Controller: new(true)})
	h.publish(30)
	h.run(2)
	h.wantReplicas(20)
	scale := func(replicas int32) { h.must(workload.Of(h.deployment()).Scale(h.ctx, h.kube, replicas)) }
	scale(28)
	h.run(2)
	h.wantReplicas(30)
	scale(28)
	h.run(2)
	h.wantReplicas(28)
}
