package control

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/schedule"
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

// hourly is a trusted revision with a slot an hour from noon.
func hourly(number int, replicas ...int32) *schedule.Schedule {
	return &schedule.Schedule{Revision: number, Trusted: true, Start: noon, Step: schedule.Duration{Duration: time.Hour}, Replicas: replicas}
}

func stored(revisions ...*schedule.Schedule) func() []*schedule.Schedule {
	return func() []*schedule.Schedule { return revisions }
}

// afterRestart passes controls through their stored form.
func afterRestart(t *testing.T, c Controls) (read Controls) {
	t.Helper()
	data, err := json.Marshal(c)
	if err == nil {
		err = json.Unmarshal(data, &read)
	}
	if err != nil {
		t.Fatal(err)
	}
	return read
}

func TestParsePin(t *testing.T) {
	for _, text := range []string{"12 for 2h", " 12  FOR 120m", "12 for 2 hours", "At least 12 for 2h", "12 until 2026-03-02T15:00:00+01:00"} {
		if pin, err := ParsePin(text, noon); err != nil || pin.Replicas != 12 || !pin.Until.Equal(noon.Add(2*time.Hour)) || pin.AtLeast != (text[0] == 'A') {
			t.Errorf("%q: got %+v, %v", text, pin, err)
		}
	}
	for _, text := range []string{"12", "at least 12", "12 for", "0 for 2h", "-1 for 2h", "100001 for 2h", "12 for 0s", "12 for ever", "12 until 18:00", "12 until 9999-12-31T23:59:59-23:00"} {
		if _, err := ParsePin(text, noon); err == nil || !strings.Contains(err.Error(), `write "12 for 2h" or "12 until 2026-03-02T14:00:00Z"`) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestARestartDoesNotExtendAPin(t *testing.T) {
	annotations := map[string]string{PinKey: "12 for 2h"}
	c := Resolve(noon, annotations, Controls{}, stored())
	if c = Resolve(noon.Add(119*time.Minute), annotations, afterRestart(t, c), stored()); c.Pinned() != 12 || !c.Pin.Since.Equal(noon) {
		t.Errorf("just before its end: %+v", c.Pin)
	}
	if c = Resolve(noon.Add(2*time.Hour), annotations, afterRestart(t, c), stored()); c.Pinned() != 0 || !c.Pin.Expired || c.Malformed() {
		t.Errorf("at its end: %+v", c.Pin)
	}
	removed := Resolve(noon.Add(3*time.Hour), nil, c, stored())
	if c = Resolve(noon.Add(3*time.Hour), annotations, removed, stored()); !c.Pin.Until.Equal(noon.Add(5 * time.Hour)) {
		t.Errorf("removed and set again: %+v", c.Pin)
	}
}

func TestPaused(t *testing.T) {
	for text, want := range map[string]struct{ paused, malformed bool }{"true": {true, false}, " True ": {true, false}, "false": {}, "": {}, "yes": {false, true}} {
		c := Resolve(noon, map[string]string{PausedKey: text}, Controls{}, stored())
		if c.IsPaused() != want.paused || c.Malformed() != want.malformed {
			t.Errorf("%q: got %+v", text, c.Paused)
		}
	}
}

func TestANewPlanDoesNotMoveARollback(t *testing.T) {
	good, bad, mended := hourly(1, 10, 10), hourly(2, 2, 2, 2), hourly(3, 10, 10, 10)
	annotations := map[string]string{RollbackKey: Previous}
	c := Resolve(noon, annotations, Controls{}, stored(bad, good))
	all := stored(mended, bad, good)
	if c = Resolve(noon.Add(time.Hour), annotations, afterRestart(t, c), all); c.InForce(mended, all) != good {
		t.Errorf("after a new plan: %+v", c.Rollback)
	}
	if got := c.InForce(bad, stored(bad)); got != nil {
		t.Errorf("with its revision deleted, revision %d is followed", got.Revision)
	}
	if c = Resolve(good.End(), annotations, c, all); !c.Rollback.Expired || c.InForce(mended, all) != mended {
		t.Errorf("once its revision has run out: %+v", c.Rollback)
	}
	if c = Resolve(good.End(), annotations, c, stored(mended)); !c.Rollback.Expired {
		t.Errorf("once that is thinned out too: %+v", c.Rollback)
	}
}

func TestRollbackToDefaultFollowsNoSchedule(t *testing.T) {
	newest := hourly(1, 10)
	c := Resolve(noon, map[string]string{RollbackKey: "Default"}, Controls{}, stored(newest))
	if c.Malformed() || c.InForce(newest, stored(newest)) != nil {
		t.Errorf("got %+v", c.Rollback)
	}
}

func TestABadRollbackListsWhatIsValid(t *testing.T) {
	revisions, now := stored(hourly(5, 9, 9), hourly(4, 2, 2), hourly(3, 2)), noon.Add(time.Hour)
	for text, want := range map[string]string{
		"7": `there is no revision "7"`, "0": `there is no revision "0"`, "last": `there is no revision "last"`, "3": "revision 3 has run out",
	} {
		c := Resolve(now, map[string]string{RollbackKey: text}, Controls{}, revisions)
		if c.Rollback.Problem != want+"; write one of 5, 4, previous, default" || c.InForce(revisions()[0], revisions).Revision != 5 {
			t.Errorf("%q: got %+v", text, c.Rollback)
		}
	}
}

func TestAMistypedRevisionDoesNotTakeForceWhenItIsPlanned(t *testing.T) {
	annotations := map[string]string{RollbackKey: "2"}
	c := Resolve(noon, annotations, Controls{}, stored(hourly(1, 5)))
	if c = Resolve(noon, annotations, c, stored(hourly(2, 5), hourly(1, 5))); c.Rollback.InForce() {
		t.Errorf("got %+v", c.Rollback)
	}
}

func TestPreviousSkipsRevisionsThatAreAlike(t *testing.T) {
	flat := func(count int32) []int32 { return slices.Repeat([]int32{count}, 30) }
	with := func(slot int, count int32) *schedule.Schedule {
		s := hourly(1, flat(20)...)
		s.Replicas[slot] = count
		return s
	}
	for name, c := range map[string]struct {
		older  *schedule.Schedule
		differ bool
	}{
		"a pod here and there": {with(3, 19), false},
		"one slot by 30%":      {with(3, 14), true},
		"beyond the next day":  {with(25, 2), false},
		"all by 5%":            {hourly(1, flat(19)...), false},
		"all by 15%":           {hourly(1, flat(17)...), true},
		"in trust":             {&schedule.Schedule{Revision: 1}, true},
	} {
		got := FindPrevious([]*schedule.Schedule{hourly(3, flat(20)...), hourly(2, flat(20)...), c.older}, noon)
		if (got == c.older) != c.differ || got != nil && got != c.older {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	if got := FindPrevious(nil, noon); got != nil {
		t.Errorf("with no revisions: got %+v", got)
	}
}

func TestAPauseEndsWhenItWasFirstMeantTo(t *testing.T) {
	annotations := map[string]string{PausedKey: "for 2h: moving\nthe database: again"}
	c := Resolve(noon, annotations, Controls{}, stored())
	if c = Resolve(noon.Add(time.Hour), annotations, afterRestart(t, c), stored()); !c.IsPaused() || c.Paused.Reason != "moving the database: again" {
		t.Errorf("after an hour: %+v", c.Paused)
	}
	if c = Resolve(noon.Add(2*time.Hour), annotations, afterRestart(t, c), stored()); c.IsPaused() || c.Malformed() {
		t.Errorf("at its end: %+v", c.Paused)
	}
	if _, err := PauseText(noon, strings.Repeat("x", maxReason+1)); err == nil {
		t.Error("a reason past the limit was taken")
	}
}
