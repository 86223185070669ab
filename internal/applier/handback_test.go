package applier

import (
	"maps"
	"slices"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"pgregory.net/rapid"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/test/seeded"
)

// owned is a harness that knows what each HPA's owner last set.
type owned struct {
	*harness
	minimums map[string]int32
}

func (h owned) add(name string, least int32) {
	if h.minimums[name] == 0 {
		h.addHPA(name, least)
		h.minimums[name] = least
	}
}

func (h owned) edit(change func(*autoscalingv2.HorizontalPodAutoscaler)) {
	hpa := &autoscalingv2.HorizontalPodAutoscaler{}
	h.must(h.kube.Get(h.ctx, web, hpa))
	change(hpa)
	h.must(h.kube.Update(h.ctx, hpa))
}

func (h owned) retarget(kind, name string) {
	h.edit(func(hpa *autoscalingv2.HorizontalPodAutoscaler) {
		hpa.Spec.ScaleTargetRef.Kind, hpa.Spec.ScaleTargetRef.Name = kind, name
	})
}

func (h owned) setMinimum(least int32) {
	h.edit(func(hpa *autoscalingv2.HorizontalPodAutoscaler) {
		// An update to the value that is there already leaves no trace, and so is no edit.
		if *hpa.Spec.MinReplicas != least {
			hpa.Spec.MinReplicas, h.minimums[hpa.Name] = &least, least
		}
	})
}

// uninstall is what the chart's hook does.
func (h owned) uninstall() {
	releaser := Releaser{Kube: h.kube, Install: "first"}
	if d := h.deployment(); d.Name != "" {
		_, err := releaser.Release(h.ctx, workload.Of(d))
		h.must(err)
	}
	_, err := releaser.ReleaseHPAs(h.ctx, "", func(workload.Ref) bool { return true })
	h.must(err)
}

func TestAfterEveryWayOutEachHPAHasItsOwnersMinimum(t *testing.T) {
	seeded.CheckSome(t, 150, func(t *rapid.T) {
		h := owned{newHarness(t, 3, "default-replicas=1"), map[string]int32{}}
		h.add("web", 2)
		h.publish(8)
		h.run(1)
		if got := *h.hpas()[0].Spec.MinReplicas; got != 8 {
			t.Fatalf("the minimum is %d, want it raised to 8", got)
		}
		counts := rapid.SampledFrom([]int32{2, 5, 8})
		happenings := map[string]func(){
			"a new plan":          func() { h.publish(counts.Draw(t, "planned")) },
			"the owner edits":     func() { h.setMinimum(counts.Draw(t, "minimum")) },
			"a second HPA":        func() { h.add("a-second", counts.Draw(t, "its minimum")) },
			"a restart":           h.restart,
			"a quota":             h.refuseConfigMaps,
			"a spoilt status":     func() { h.must(h.kube.Delete(h.ctx, h.record().Object)); h.publish(8) },
			"the applier decides": func() { h.run(3) },
		}
		for _, name := range rapid.SliceOfN(rapid.SampledFrom(slices.Sorted(maps.Keys(happenings))), 0, 6).Draw(t, "before") {
			happenings[name]()
		}
		waysOut := map[string]func(){
			"opt out":         func() { h.set("enabled=false") },
			"drop all":        func() { h.set("enabled=", "default-replicas=", "scale-down-delay=") },
			"observe":         func() { h.set("mode=observe") },
			"delete":          func() { h.must(h.kube.Delete(h.ctx, h.deployment())) },
			"retarget":        func() { h.retarget("Deployment", "other") },
			"to another kind": func() { h.retarget("ReplicaSet", "web") },
			"release": func() {
				_, err := Releaser{Kube: h.kube, Pause: "true"}.Release(h.ctx, workload.Of(h.deployment()))
				h.must(err)
			},
		}
		way := rapid.SampledFrom(slices.Sorted(maps.Keys(waysOut))).Draw(t, "way out")
		waysOut[way]()
		then := rapid.SampledFrom([]string{"run", "restart", "uninstall"}).Draw(t, "then")
		switch then {
		case "uninstall":
			h.uninstall()
		case "restart":
			h.restart()
			fallthrough
		default:
			h.run(2)
		}
		for _, hpa := range h.hpas() {
			// The HPA that is left on the Deployment is still in use.
			inUse := hpa.Name == "a-second" && then != "uninstall" && (way == "retarget" || way == "to another kind")
			if !inUse && (*hpa.Spec.MinReplicas != h.minimums[hpa.Name] || len(hpa.Annotations) > 0) {
				t.Fatalf("HPA %s has %d and %v, want %d", hpa.Name, *hpa.Spec.MinReplicas, hpa.Annotations, h.minimums[hpa.Name])
			}
		}
	})
}

func TestAStaleAnnotationOverrulesNoLaterMinimum(t *testing.T) {
	h := owned{newHarness(t, 3), map[string]int32{}}
	h.add("web", 2)
	h.publish(8)
	h.run(1)
	h.setMinimum(5)
	h.setMinimum(8)
	h.set("enabled=false")
	h.run(2)
	if *h.hpas()[0].Spec.MinReplicas != 8 {
		t.Errorf("the minimum is %d, and its owner last set 8", *h.hpas()[0].Spec.MinReplicas)
	}
}

func TestASecondHPAFreesTheFirst(t *testing.T) {
	h := owned{newHarness(t, 3), map[string]int32{}}
	h.add("web", 2)
	h.publish(8)
	h.run(1)
	h.add("a-second", 3)
	h.run(2)
	h.wantWarning("SeveralHPAs", "delete one")
	if hpas := h.hpas(); *hpas[0].Spec.MinReplicas != 8 || *hpas[1].Spec.MinReplicas != 2 {
		t.Errorf("got %d and %d, want 8 and 2", *hpas[0].Spec.MinReplicas, *hpas[1].Spec.MinReplicas)
	}
}
