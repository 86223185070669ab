package decide_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/test/seeded"
)

// Each pod idles at some CPU, and burns more for its first minute.
func TestAConstantLoadConvergesAndStays(t *testing.T) {
	const tick = 15 * time.Second
	set, err := settings.FromPairs([]string{"enabled=true", "max-replicas=1000"})
	if err != nil {
		t.Fatal(err)
	}
	seeded.Check(t, func(t *rapid.T) {
		cores, idle := rapid.Float64Range(0, 20).Draw(t, "load"), rapid.Float64Range(0, 0.6).Draw(t, "idle")
		if rapid.IntRange(0, 3).Draw(t, "kind") == 2 {
			cores, idle = cores/40, rapid.Float64Range(0.8, 0.95).Draw(t, "high idle")
		}
		burn := rapid.Float64Range(0, 2).Draw(t, "burn")
		startTime := time.Duration(rapid.IntRange(1, 12).Draw(t, "start")) * tick
		pods := make([]load.Pod, rapid.IntRange(1, 30).Draw(t, "pods"))

		first := len(pods)
		var s decide.State
		var lastChange time.Duration
		var perPod float64
		const span = 5 * time.Hour
		for elapsed := time.Duration(0); elapsed < span && elapsed-lastChange < 40*time.Minute; elapsed += tick {
			now := time.Unix(1e9, 0).Add(elapsed)
			serving := slices.DeleteFunc(slices.Clone(pods), func(pod load.Pod) bool { return pod.Since.After(now) })
			perPod = cores/float64(len(serving)) + idle
			usage := map[string]load.PodUsage{"warm": {Total: perPod}, "starting": {Total: perPod + burn}}
			for i := range serving {
				serving[i].Name = "warm"
				if now.Sub(serving[i].Started) <= time.Minute {
					serving[i].Name = "starting"
				}
			}
			live := load.Sum(now, serving, usage, load.Timing{WarmUp: time.Minute, Scrape: tick})
			o := decide.Observation{Replicas: int32(len(pods)), Seen: load.Seen{Usage: []load.Usage{
				{Target: settings.CPU, Amount: 0.7, Request: 1, Total: live.Total, Pods: live.Pods, Known: live.Known()},
			}}}
			var d decide.Decision
			if d, s = decide.Step(now, decide.Policy{Settings: set}, s, o); int(d.Replicas) != len(pods) {
				lastChange = elapsed
				t.Logf("%s: %d pods at %.3f, to %d", elapsed, len(pods), perPod, d.Replicas)
			}
			for pods = pods[:min(len(pods), int(d.Replicas))]; len(pods) < int(d.Replicas); {
				pods = append(pods, load.Pod{Started: now, Ready: true, Since: now.Add(startTime)})
			}
		}
		most, fullest := 3*cores/(0.7-idle)+8, 0.7*1.11
		if idle > 0.7 {
			// It takes a doubling to show that pods do not help, and they stay, as they are over their target.
			most, fullest = 4*float64(first)+30, 1.25*1.11
		}
		if lastChange > span-time.Hour || float64(len(pods)) > most || perPod > fullest {
			t.Fatalf("%d pods at %.2f each, last changed after %s", len(pods), perPod, lastChange)
		}
	})
}

// The old pods' samples can show their relief well before they are sure to.
func TestARiseIsNotUndoneWithNoScaleDownDelay(t *testing.T) {
	const scrape, startTime = 5 * time.Second, 7 * time.Second
	set, err := settings.FromPairs([]string{"enabled=true", "default-replicas=1", "scale-down-delay=0s"})
	if err != nil {
		t.Fatal(err)
	}
	seeded.Check(t, func(t *rapid.T) {
		cores := rapid.Float64Range(0.8, 6).Draw(t, "load")
		sampleAge := time.Duration(rapid.IntRange(0, 7).Draw(t, "sample age")) * time.Second
		pods := []load.Pod{{Name: "0"}}
		readyAt := func(at time.Time) []load.Pod {
			return slices.DeleteFunc(slices.Clone(pods), func(pod load.Pod) bool { return pod.Since.After(at) })
		}
		var s decide.State
		for elapsed := time.Duration(0); elapsed < 5*time.Minute; elapsed += scrape {
			now := time.Unix(1e9, 0).Add(elapsed)
			sampled, usage := readyAt(now.Add(-sampleAge)), map[string]load.PodUsage{}
			for _, pod := range sampled {
				usage[pod.Name] = load.PodUsage{Total: cores / float64(len(sampled))}
			}
			live := load.Sum(now, readyAt(now), usage, load.Timing{WarmUp: time.Minute, Scrape: scrape})
			o := decide.Observation{Replicas: int32(len(pods)), Seen: load.Seen{Usage: []load.Usage{
				{Target: settings.CPU, Amount: 0.7, Request: 1, Total: live.Total, Pods: live.Pods, Unshown: live.Arriving, Known: live.Known()},
			}}}
			var d decide.Decision
			if d, s = decide.Step(now, decide.Policy{Settings: set}, s, o); int(d.Replicas) < len(pods) {
				t.Fatalf("after %s, %d pods fell to %d for %s", elapsed, len(pods), d.Replicas, d.Reason)
			}
			for len(pods) < int(d.Replicas) {
				pods = append(pods, load.Pod{Name: strconv.Itoa(len(pods)), Started: now, Ready: true, Since: now.Add(startTime)})
			}
		}
		if each := cores / float64(len(pods)); each > 0.7*1.11 {
			t.Fatalf("%d pods are left at %.2f each", len(pods), each)
		}
	})
}
