package applier

import (
	"errors"
	"testing"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/settings/control"
)

// A harness starts at 09:00.
const siesta = "windows=daily 09:01 to 12:00, at most 0"

func sleeper(t *testing.T, underHPA bool) *harness {
	h := newHarness(t, 4, siesta)
	if underHPA {
		h.addHPA("web", 2)
	}
	h.run(5)
	h.wantReplicas(0)
	return h
}

func (h *harness) scaleByHand(count int32) {
	d := h.deployment()
	d.Spec.Replicas = &count
	h.must(h.kube.Update(h.ctx, d))
}

func (h *harness) uninstall() {
	h.appliers = nil
	_, err := Releaser{Kube: h.faulty, Now: h.now}.Release(h.ctx, workload.Of(h.deployment()))
	h.must(err)
}

func (h *harness) refuseHPAs() {
	h.refuse = func(object client.Object) error {
		if _, ok := object.(*autoscalingv2.HorizontalPodAutoscaler); ok {
			return apierrors.NewForbidden(autoscalingv2.Resource("horizontalpodautoscalers"), object.GetName(), errors.New("a policy"))
		}
		return nil
	}
}

func TestNoWakeUpIsMissed(t *testing.T) {
	for name, happens := range map[string]func(*harness){
		"one lookahead before the end": func(h *harness) { h.now = h.now.Truncate(time.Hour).Add(3*time.Hour - 2*interval) },
		"an outage across the end":     func(h *harness) { h.now = h.now.Add(9 * time.Hour); h.restart() },
		"a clock that is set back":     func(h *harness) { h.now = h.now.Add(-time.Hour) },
		"a bad setting":                func(h *harness) { h.set("tolerance=lots") },
		"a bad control":                func(h *harness) { h.control(control.PinKey, "many") },
		"the window's removal":         func(h *harness) { h.set("windows=") },
		"an opt-out while down":        func(h *harness) { h.set("enabled=", "windows=", "scale-down-delay="); h.restart() },
		"observe mode":                 func(h *harness) { h.set("mode=observe") },
		"a pin":                        func(h *harness) { h.control(control.PinKey, "4 for 1h") },
		"a deleted ConfigMap": func(h *harness) {
			h.must(h.kube.Delete(h.ctx, h.record().Object))
			h.run(2)
			h.wantReplicas(0)
			h.now = h.now.Add(9 * time.Hour)
		},
		"a ConfigMap deleted while down": func(h *harness) {
			h.must(h.kube.Delete(h.ctx, h.record().Object))
			h.restart()
			h.run(2)
			h.wantReplicas(0)
			h.now = h.now.Add(9 * time.Hour)
		},
		"an opt-out with no ConfigMap": func(h *harness) {
			h.must(h.kube.Delete(h.ctx, h.record().Object))
			h.set("enabled=", "windows=", "scale-down-delay=")
			h.restart()
		},
		"a pause": func(h *harness) {
			h.control(control.PausedKey, "true")
			h.run(2)
			h.wantReplicas(0)
			h.now = h.now.Add(9 * time.Hour)
		},
		"an opt-out while paused": func(h *harness) { h.control(control.PausedKey, "true"); h.set("enabled=") },
		"a refused minimum":       func(h *harness) { h.refuseHPAs(); h.now = h.now.Add(9 * time.Hour) },
		"an uninstall with no ConfigMap": func(h *harness) {
			h.must(h.kube.Delete(h.ctx, h.record().Object))
			h.uninstall()
		},
		"an uninstall": (*harness).uninstall,
	} {
		for _, underHPA := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				h := sleeper(t, underHPA)
				happens(h)
				h.run(1)
				h.wantReplicas(4)
				h.run(1)
				if h.status().Sleep.Asleep || workload.Of(h.deployment()).Marks().WakeReplicas > 0 {
					t.Error("it is still on record as asleep")
				}
			})
		}
	}
}

func TestItSleepsOnThroughARestartAndAgainAfterAPin(t *testing.T) {
	h := sleeper(t, false)
	h.restart()
	h.run(200)
	h.wantReplicas(0)
	if problems := h.status().Problems; len(problems) > 0 {
		t.Errorf("sleep brought the warnings %v", problems)
	}
	h.control(control.PinKey, "2 for 10m")
	h.run(39)
	h.wantReplicas(2)
	h.run(3)
	h.wantReplicas(0)
}

func TestAZeroSetByHandIsNeverWoken(t *testing.T) {
	before := newHarness(t, 4, siesta)
	before.run(1)
	before.scaleByHand(0)
	before.run(5)

	after := sleeper(t, false)
	after.control(control.PinKey, "2 for 1m")
	after.run(1)
	after.scaleByHand(0)
	after.run(10)
	for _, h := range []*harness{before, after} {
		h.now = h.now.Add(9 * time.Hour)
		h.run(2)
		h.set("enabled=")
		h.run(2)
		h.wantReplicas(0)
	}
}

func TestAnOldMarkDoesNotWakeAZeroSetByHand(t *testing.T) {
	h := newHarness(t, 4)
	h.run(1)
	h.scaleByHand(0)
	// A rollout undo brings back the annotations of an earlier night.
	h.must(workload.Of(h.deployment()).MarkAsleep(h.ctx, h.faulty, 4, time.Minute))
	h.run(3)
	h.wantReplicas(0)
	if workload.Of(h.deployment()).Marks().WakeReplicas > 0 {
		t.Error("the mark is still there, and would count once the status were lost")
	}
}

func TestAZeroThatCannotBeRecordedIsNotWritten(t *testing.T) {
	h := newHarness(t, 4, siesta)
	h.run(1)
	h.refuseConfigMaps()
	h.run(10)
	h.wantReplicas(1)
}

func TestCeilingsThatCannotHoldAreWarnedOf(t *testing.T) {
	h := newHarness(t, 4, siesta, "min-replicas=2")
	h.run(5)
	h.wantReplicas(2)
	h.wantWarning("DoubtfulSetting", "outranks the window")

	h = newHarness(t, 4, "windows=daily, at most 3")
	h.addHPA("web", 2)
	h.run(2)
	h.wantWarning("CeilingUndone", "may scale above")

	h = newHarness(t, 4, siesta)
	h.addHPA("web", 2, metav1.OwnerReference{APIVersion: "keda.sh/v1alpha1", Kind: "ScaledObject", Name: "web", UID: "2", Controller: new(true)})
	h.run(5)
	h.wantReplicas(4)
	h.wantWarning("CeilingUndone", "would undo")
}
