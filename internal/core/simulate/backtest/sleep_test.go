package backtest

import (
	"strings"
	"testing"
)

func sleeper(t *testing.T) *Result {
	t.Helper()
	return run(t, scenario(t, flat, "windows=daily 18:00 to 22:00, at most 0"))
}

func TestPodsAreReadyWhenASleepEnds(t *testing.T) {
	r := sleeper(t)
	if ours := r.Outcome(Tidetable); ours.Unserved > 0 || ours.FewestPods != 0 {
		t.Errorf("it ran as few as %d pods and left %s unserved, want a sleep that costs no request after it", ours.FewestPods, Percent(ours.Unserved))
	}
}

func TestNoHPAIsAdvisedThatWouldCostTheSleep(t *testing.T) {
	r := sleeper(t)
	if len(r.Advice) == 0 {
		t.Error("there is no advice, though a higher target is as safe")
	}
	for _, advice := range r.Advice {
		if strings.Contains(advice.Text, "An HPA alone") {
			t.Errorf("Tidetable takes %.0f pod-hours and the HPA %.0f, and yet: %s", r.Outcome(Tidetable).PodHours, r.Outcome(HPA).PodHours, advice.Text)
		}
	}
}

func TestACeilingThatLeavesDemandUnservedIsNamed(t *testing.T) {
	r := run(t, scenario(t, flat, "windows=daily 18:00 to 22:00, at most 3"))
	if len(r.Advice) == 0 || !strings.Contains(r.Advice[0].Text, `"at most" window. For 4h demand`) {
		t.Errorf("the advice is %+v, want the ceiling first", r.Advice)
	}
	if unserved := Percent(r.Outcome(Tidetable).Unserved); !strings.Contains(r.Verdict.Text, unserved) {
		t.Errorf("the verdict hides that %s went unserved: %s", unserved, r.Verdict.Text)
	}
}
