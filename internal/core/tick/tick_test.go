package tick

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/problem"
	"github.com/tidetable/tidetable/internal/core/requests"
	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/control"
	"github.com/tidetable/tidetable/schedule"
)

const interval = 15 * time.Second

var nine = time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)

// A bench is a workload of four one-core pods, whose writes all succeed unless they are of a refused kind.
type bench struct {
	Snapshot
	now      time.Time
	memory   Memory
	settings settings.Settings
	refused  map[Kind]bool
	report   Report
}

func newBench(t *testing.T, pairs ...string) *bench {
	t.Helper()
	set, err := settings.FromPairs(append([]string{"enabled=true", "application-time-to-start=3m"}, pairs...))
	if err != nil {
		t.Fatal(err)
	}
	b := &bench{now: nine, settings: set.OptedInWith(4), refused: map[Kind]bool{}}
	b.Install, b.Workload = Install{Interval: interval, Resize: true, Placeholders: true}, Workload{Replicas: 4, LivePods: 4}
	b.Workload.TemplateRequest = func(_, _ string) float64 { return 1 }
	b.Measured.Usage = []load.Usage{{Target: settings.CPU, Amount: 0.7, Request: 1, Total: 2.6, Pods: 4, Known: true}}
	return b
}

// plan publishes slots of 5 minutes from nine.
func (b *bench) plan(counts ...int32) {
	b.Newest = &schedule.Schedule{
		Revision: 1, Trusted: true, PlannedAt: nine, Start: nine, Step: schedule.Duration{Duration: 5 * time.Minute}, Replicas: counts,
		Targets: []schedule.Target{{Name: settings.CPU, Amount: 0.7, Request: 1}},
	}
}

// tick goes on after a refusal as the applier does, and returns the kinds of what was written, but for Events.
func (b *bench) tick() (done []Kind) {
	for err := errors.New("not yet"); err != nil; {
		b.Recall(&b.memory, b.Workload.Replicas, b.Workload.Marks)
		b.Resolve(b.now, b.settings, decide.ScaleRules{}, func() []*schedule.Schedule { return nil })
		var writes []Write
		b.memory, writes, b.report = Step(b.now, b.Snapshot, b.memory)
		b.memory, err = Perform(b.now, b.memory, writes, func(w Write) error {
			if b.refused[w.Kind] {
				return errors.New("a policy refuses it")
			}
			if b.perform(w) {
				done = append(done, w.Kind)
			}
			return nil
		})
	}
	b.now = b.now.Add(interval)
	return done
}

func (b *bench) perform(w Write) bool {
	switch w.Kind {
	case StoreStatus:
		// The status goes through its stored form.
		text, _ := json.Marshal(w.Status)
		b.ConfigMap.Exists, b.ConfigMap.StatusText, b.ConfigMap.Status = true, string(text), Status{}
		return json.Unmarshal(text, &b.ConfigMap.Status) == nil
	case MarkAsleep:
		b.Workload.Marks.WakeReplicas, b.Workload.Marks.Lookahead = w.Replicas, w.Lookahead
	case MarkSizes:
		b.Workload.Marks.Sizes = w.Sizes
	case Scale:
		b.Workload.Replicas = w.Replicas
	case MoveMinimum:
		b.HPAs[0].Floor, b.HPAs[0].Echoed = w.Replicas, false
	case HoldPlaceholders:
		b.Placeholders.Exists = w.Replicas > 0
	}
	return w.Kind != Announce && w.Kind != Warn
}

func (b *bench) wantWrites(t *testing.T, want ...Kind) {
	t.Helper()
	if got := b.tick(); !slices.Equal(got, want) {
		t.Errorf("it wrote %v, want %v; the status is %s", got, want, b.ConfigMap.StatusText)
	}
}

func TestWhatIsOwedIsWrittenBeforeTheChange(t *testing.T) {
	b := newBench(t, "windows=daily 09:00 to 10:00, at most 0")
	b.wantWrites(t, MarkAsleep, StoreStatus, Scale)
	b.wantWrites(t)
	b.now = nine.Add(time.Hour)
	b.wantWrites(t, Scale, MarkAsleep, StoreStatus)
}

func TestARefusalBringsNoOtherWritesWithoutEnd(t *testing.T) {
	for _, kind := range []Kind{MarkAsleep, StoreStatus, Scale} {
		b := newBench(t, "windows=daily 09:01 to 10:00, at most 0")
		b.tick()
		b.refused[kind] = true
		for range 40 {
			b.tick()
		}
		b.wantWrites(t)
		if b.Workload.Replicas == 0 || len(b.report.Status.Problems) == 0 {
			t.Errorf("with kind %d refused, it has %d replicas and the problems %v", kind, b.Workload.Replicas, b.report.Status.Problems)
		}
	}
}

func TestAWorkloadThatLostItsConfigMapStillWakesEarly(t *testing.T) {
	b := newBench(t, "windows=daily 09:00 to 10:00, at most 0", "application-time-to-start=auto")
	b.Newest = &schedule.Schedule{TimeToStart: schedule.Duration{Duration: 10 * time.Minute}}
	b.tick()
	b.ConfigMap, b.Newest, b.memory, b.now = ConfigMap{}, nil, Memory{}, nine.Add(50*time.Minute)
	b.tick()
	if b.Workload.Replicas != 4 {
		t.Errorf("it has %d replicas 10 minutes before the window's end", b.Workload.Replicas)
	}
}

func TestSizesComeBackAfterTheConfigMapWasLostAndAResizeWasRefused(t *testing.T) {
	b := newBench(t, "enabled=false")
	b.Workload.Marks.Sizes, b.refused[ResizePods] = []schedule.Request{{Resource: settings.CPU, From: 1, To: 0.2}}, true
	b.Workload.Pods = []requests.Pod{{Requests: []requests.PodRequest{{Resource: settings.CPU, Asked: 0.2, Has: 0.2}}}}
	b.tick()
	b.tick()
	if b.report.Done {
		t.Error("it is done with while its pods are small")
	}
	clear(b.refused)
	b.wantWrites(t, ResizePods, MarkSizes)
}

func TestAnEchoThatIsLeftStandingBecomesTidetablesOwn(t *testing.T) {
	b := newBench(t)
	b.plan(7, 7)
	b.HPAs = []HPA{{Name: "web", HPA: decide.HPA{Min: 2, Floor: 7, Max: 20}, Marked: true, Raised: true}}
	b.tick()
	b.HPAs[0].Echoed = true
	b.wantWrites(t, MoveMinimum)
}

func TestAnOptOutKeepsTheMarksUntilNoEchoCanCome(t *testing.T) {
	b := newBench(t, "enabled=false")
	b.HPAs = []HPA{{Name: "web", HPA: decide.HPA{Min: 2, Floor: 7, Max: 20}, Marked: true, Raised: true, MayEcho: true}}
	b.wantWrites(t, MoveMinimum)
	b.HPAs[0].Raised = false
	b.wantWrites(t)
	b.HPAs[0].Floor, b.HPAs[0].Echoed = 7, true
	b.wantWrites(t, MoveMinimum)
	if b.report.Done || b.HPAs[0].Floor != 2 {
		t.Errorf("after an echo, the minimum is %d and Done is %t", b.HPAs[0].Floor, b.report.Done)
	}
	b.HPAs[0].Spent = true
	b.wantWrites(t, GiveBack)
	if !b.report.Done {
		t.Error("it is not done with once no echo can come")
	}
}

func TestPlaceholdersComeOneNodeStartBeforeThePods(t *testing.T) {
	for _, c := range []struct {
		after time.Duration
		pin   string
		want  int32
	}{{164 * time.Second, "", 0}, {165 * time.Second, "", 5}, {7 * time.Minute, "", 0}, {3 * time.Minute, "4 for 1h", 0}, {3 * time.Minute, "4 for 4m", 5}} {
		b := newBench(t, "node-time-to-start=4m", "max-replicas=9")
		b.plan(4, 4, 12, 4)
		b.now, b.ConfigMap = nine.Add(c.after), ConfigMap{Exists: true, Annotations: map[string]string{control.PinKey: c.pin}}
		b.tick()
		if b.report.Status.Placeholders.Count != c.want {
			t.Errorf("%+v: got %d", c, b.report.Status.Placeholders.Count)
		}
	}
}

func TestPlaceholdersStayUntilTheirPodsAreAskedFor(t *testing.T) {
	b := newBench(t, "node-time-to-start=4m")
	b.HPAs = []HPA{{Name: "web", HPA: decide.HPA{Min: 1, Floor: 4, Max: 20}}}
	b.plan(4, 4, 9, 9)
	for _, c := range []struct {
		after          time.Duration
		replicas, want int32
	}{{5 * time.Minute, 4, 5}, {9 * time.Minute, 4, 5}, {9*time.Minute + 10*time.Second, 8, 1}, {9*time.Minute + 20*time.Second, 9, 0}} {
		b.now, b.Workload.Replicas = nine.Add(c.after), c.replicas
		b.tick()
		if got := b.report.Status.Placeholders.Count; got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestProblemsAreFound(t *testing.T) {
	warned := func(code problem.Code) func(*bench) {
		return func(b *bench) { b.Newest.Warn(string(code), "a cause; a fix") }
	}
	for code, cause := range map[problem.Code]func(*bench){
		problem.FarAboveHistory: warned(problem.FarAboveHistory),
		problem.LedgerNotStored: warned(problem.LedgerNotStored),
		problem.FeatureOff:      func(b *bench) { b.settings.NodeTimeToStart, b.Install.Placeholders = time.Minute, false },
		problem.WriteFailed:     func(b *bench) { b.Placeholders.Exists, b.refused[HoldPlaceholders] = true, true },
		problem.CeilingUndone: func(b *bench) {
			b.HPAs, b.ConfigMap.Annotations = []HPA{{Name: "web", HPA: decide.HPA{Min: 1, Floor: 1, Max: 9}}}, map[string]string{control.PinKey: "3 for 1h"}
		},
		problem.RollbackUnusable: func(b *bench) {
			b.ConfigMap.Annotations = map[string]string{control.RollbackKey: "7"}
			b.ConfigMap.Status = Status{Format: StatusFormat, Controls: control.Controls{Rollback: &control.Rollback{Written: control.Written{Text: "7"}, Revision: 7}}}
		},
	} {
		b := newBench(t)
		b.plan(4, 4)
		b.ConfigMap.Exists = true
		cause(b)
		b.tick()
		if found := b.ConfigMap.Status.Problems; len(found) != 1 || found[0].Code != code || found[0].Fix == "" {
			t.Errorf("got %+v, want %s", found, code)
		}
	}
}

// A status that is always due is written without pause, and one that is never due is lost with a restart.
func TestEveryFactIsStoredOnceItChanges(t *testing.T) {
	// A time that is read back is in another zone.
	now := nine.In(time.FixedZone("elsewhere", 3600))
	full := Status{
		Install: "a", Answered: "b", OptedIn: true, OptedInAt: now, OptInReplicas: 1, LeftOut: true, Active: true, Unattended: decide.Unattended{DefaultReplicas: 2},
		Settings: map[string]string{"mode": "active"}, Controls: control.Controls{Pin: &control.Pin{Written: control.Written{Text: "3", Since: now}}},
		SeenLive: map[string]float64{"cpu": 1}, Broke: decide.Break{At: now}, Sleep: decide.Sleep{Intervals: []decide.SleepInterval{{From: now}}},
		Sizing: requests.Sizing{ChangedAt: now}, Placeholders: score.Meter{Count: 1, Since: now}, ReplacedHPA: json.RawMessage(`{}`), HPA: "c", HPAController: "d", Floor: 1,
	}
	b := &bench{}
	if !b.perform(Write{Kind: StoreStatus, Status: &full}) || !sameFacts(&full, &b.ConfigMap.Status) {
		t.Errorf("it differs once it is read back: %s", b.ConfigMap.StatusText)
	}
	notFacts := []string{"Format", "Changes", "Revision", "At", "Decision", "Lookahead", "Delay", "Usage", "Problems"}
	for field := range reflect.TypeFor[Status]().Fields() {
		changed := full
		reflect.ValueOf(&changed).Elem().FieldByIndex(field.Index).SetZero()
		if sameFacts(&full, &changed) != slices.Contains(notFacts, field.Name) {
			t.Errorf("a change of %s is judged wrongly", field.Name)
		}
	}
}
