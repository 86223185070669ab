package load

import (
	"testing"
	"time"
)

func TestSlowStartsAreLearntAndOutagesAreNot(t *testing.T) {
	now := time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)
	pod := func(age, forNode, took time.Duration) Pod {
		created := now.Add(-age)
		return Pod{Created: created, Scheduled: created.Add(forNode), Started: created.Add(forNode), Ready: true, Since: created.Add(forNode + took)}
	}
	const minute, hour = time.Minute, time.Hour
	for name, c := range map[string]struct {
		pods Pods
		want time.Duration
	}{
		"25 minutes":                    {Pods{pod(hour, 0, 25*minute)}, 25*minute + toService},
		"35 minutes, in two rises":      {Pods{pod(hour, 0, 35*minute), pod(3*hour, 0, 35*minute)}, 35*minute + toService},
		"a wait for a node":             {Pods{pod(hour, 8*minute, minute)}, minute + toService},
		"all came back from an outage":  {Pods{pod(3*hour, 0, 2*hour), pod(3*hour, 0, 2*hour)}, 0},
		"one lost its readiness a time": {Pods{pod(3*hour, 0, 2*hour), pod(3*hour, 0, minute)}, minute + toService},
	} {
		if got := c.pods.TimeToStart(); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
	starting := Pod{Created: now.Add(-30 * minute), Started: now.Add(-30 * minute), Since: now.Add(-30 * minute)}
	if failing := (Pods{pod(hour, 0, 35*minute), starting}).Failing(now, minute); failing != 0 {
		t.Error("a pod that is as slow as the last is failing")
	}
}
