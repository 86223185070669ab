package workload

import (
	"regexp"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/tidetable/tidetable/internal/core/decide"
)

// slimly reads a manifest as the applier's cache would hold it.
func slimly(t *testing.T, kind *Kind, manifest string) *Workload {
	t.Helper()
	object := kind.New()
	if err := yaml.Unmarshal([]byte(manifest), object); err != nil {
		t.Fatal(err)
	}
	Slim(object)
	return Of(object)
}

func TestWhatAStatefulSetAllows(t *testing.T) {
	const updating = `, status: {currentRevision: a, updateRevision: b, updatedReplicas: 1}}`
	for manifest, want := range map[string]struct {
		inTurn, rollingOut bool
		noFall             decide.Reason
	}{
		`{spec: {}}`: {inTurn: true},
		`{spec: {podManagementPolicy: Parallel}}`:                                                              {},
		`{spec: {replicas: 3}` + updating:                                                                      {inTurn: true, rollingOut: true},
		`{spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}` + updating:                     {inTurn: true},
		`{spec: {replicas: 3, updateStrategy: {type: OnDelete}}` + updating:                                    {inTurn: true},
		`{spec: {persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}`:                                 {inTurn: true},
		`{spec: {persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}, volumeClaimTemplates: [{}, {}]}}`: {inTurn: true, noFall: decide.KeepsVolumes},
		`{metadata: {ownerReferences: [{kind: Kafka, name: logs}]}}`:                                           {inTurn: true, noFall: decide.OwnedByOperator},
	} {
		if w := slimly(t, StatefulSet, manifest); w.ScaleRules.InTurn != want.inTurn || w.RollingOut != want.rollingOut || w.ScaleRules.NeverScaleDown != want.noFall {
			t.Errorf("%s: got %+v, rolling out %t", manifest, w.ScaleRules, w.RollingOut)
		}
	}
}

func TestWhatARolloutIsDoing(t *testing.T) {
	for manifest, want := range map[string]struct{ doubles, rollingOut bool }{
		`{spec: {strategy: {canary: {}}}, status: {stableRS: a, currentPodHash: b, observedGeneration: "2"}}`: {rollingOut: true},
		`{status: {stableRS: a, currentPodHash: b, abort: true}}`:                                             {},
		`{spec: {strategy: {blueGreen: {activeService: web}}}}`:                                               {doubles: true},
		`{spec: {strategy: {canary: {trafficRouting: {nginx: {}}, steps: [{setWeight: 5}]}}}}`:                {doubles: true},
		`{spec: {strategy: {canary: {trafficRouting: {}, dynamicStableScale: true}}}}`:                        {},
		`{spec: {strategy: {canary: {trafficRouting: {}, steps: [{setCanaryScale: {replicas: 9}}]}}}}`:        {},
		`{spec: {template: {spec: {containers: [{resources: {requests: {cpu: lots}}}]}}}}`:                    {},
	} {
		if w := slimly(t, Rollout, manifest); w.Doubles != want.doubles || w.RollingOut != want.rollingOut || w.Replicas != 1 {
			t.Errorf("%s: got %+v", manifest, w)
		}
	}
}

func TestKindsOfOneNameHaveOtherPods(t *testing.T) {
	pattern := regexp.MustCompile("^" + Ref{StatefulSet, "", "web"}.PodPattern() + "$")
	for pod, want := range map[string]bool{"web-0": true, "web-120": true, "web-1-0": false, "web-24567": false, "web-5d4f8c7b96-x2k4q": false} {
		if pattern.MatchString(pod) != want {
			t.Errorf("%s: want %t", pod, want)
		}
	}
	deployment, rollout := neighbour{Ref: Ref{Deployment, "", "web"}}, neighbour{Ref: Ref{Rollout, "", "web"}}
	heir, idle := rollout, deployment
	heir.claimed, idle.idle = deployment.Ref, true
	for _, c := range []struct {
		own, other neighbour
		distinct   bool
	}{{deployment, neighbour{Ref: Ref{StatefulSet, "", "web"}}, true}, {rollout, deployment, false}, {heir, deployment, true}, {rollout, idle, true}} {
		if err := checkDistinct(c.own, []neighbour{c.own, c.other}); (err == nil) != c.distinct {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
