package store

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings/control"
	"github.com/tidetable/tidetable/schedule"
)

func TestNamesAreValidAndDistinct(t *testing.T) {
	long := strings.Repeat("a.", 126)
	var names []string
	for _, deployment := range []string{"web", "history.web", "history-web", long + "a", long + "b", "b" + long[:250] + "b"} {
		for _, kind := range workload.Kinds {
			ref := workload.Ref{Kind: kind, Name: deployment}
			names = append(names, Name(ref), CacheName(ref))
		}
	}
	for i, name := range names {
		if problems := validation.IsDNS1123Subdomain(name); len(problems) > 0 || slices.Index(names, name) != i {
			t.Errorf("%s is repeated or invalid: %v", name, problems)
		}
	}
}

func TestThinnedRevisionsReachBackADayAndSpareTheOneInForce(t *testing.T) {
	start := time.Date(2026, time.March, 2, 9, 7, 0, 0, time.UTC)
	var kept []*schedule.Schedule
	for i := range 4 * 96 {
		next := &schedule.Schedule{Revision: i + 1, PlannedAt: start.Add(time.Duration(i) * 15 * time.Minute)}
		kept = append([]*schedule.Schedule{next}, thin(next, kept, 5)...)
		if i < 2*96 {
			continue
		}
		reach := next.PlannedAt.Sub(kept[len(kept)-2].PlannedAt)
		if len(kept) > 14 || kept[len(kept)-1].Revision != 5 || kept[3].Revision != i-2 || reach < 23*time.Hour || reach > 30*time.Hour {
			t.Fatalf("at revision %d, %d are kept, reaching back %s", i+1, len(kept), reach)
		}
	}
}

func noisyMonth() load.History {
	noise := rand.New(rand.NewPCG(1, 2))
	h := load.History{Start: time.Unix(1_800_000_000, 0), Step: time.Minute, Points: make([]load.Point, 28*1440)}
	for i := range h.Points[:len(h.Points)-100] {
		cores := max(0, 5+6*math.Sin(float64(i)*2*math.Pi/1440)) * (1 + 0.05*noise.NormFloat64())
		h.Points[i] = load.Point{Total: cores, Pods: int32(cores) + 1, Known: true}
	}
	load.Round(h.Points)
	return h
}

func TestACachedHistoryIsSmallAndComesBackExactly(t *testing.T) {
	want := noisyMonth()
	data, err := encodeHistory(want)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := decodeHistory(data); err != nil || !reflect.DeepEqual(got, want) || len(data) > 64<<10 {
		t.Errorf("%d bytes came back changed, or are too many: %v", len(data), err)
	}
	data[len(data)/2] ^= 1
	for _, spoilt := range [][]byte{data, data[:100], nil} {
		if _, err := decodeHistory(spoilt); err == nil {
			t.Errorf("%d spoilt bytes were read", len(spoilt))
		}
	}
}

func TestASlimRecordKeepsAllThatADecisionReads(t *testing.T) {
	whole := schedule.Schedule{
		Why: `it says ,"upper":[1] in a string`, Start: time.Unix(1_800_000_000, 0).UTC(), Step: schedule.Duration{Duration: time.Hour},
		Replicas: []int32{3, 4},
		Targets: []schedule.Target{
			{Name: "cpu", Amount: 0.7, Expected: []float64{1e-9, 2.5}, Upper: []float64{1e30, 3}},
			{Name: "memory", WAPE: 0.1, Expected: []float64{0}, Upper: []float64{1}},
		},
	}
	text, err := whole.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	want := whole
	want.Targets = []schedule.Target{{Name: "cpu", Amount: 0.7}, {Name: "memory", WAPE: 0.1}}
	packed, err := pack([]*schedule.Schedule{&whole})
	if err != nil {
		t.Fatal(err)
	}
	for rollback, revisions := range map[string]int{"": 1, control.Previous: 2} {
		record := Record{&corev1.ConfigMap{Data: map[string]string{scheduleKey: string(text)}, BinaryData: map[string][]byte{revisionsKey: packed}}}
		record.Object.Annotations = map[string]string{control.RollbackKey: rollback}
		Slim(record.Object)
		if got, err := record.Schedule(); err != nil || !reflect.DeepEqual(*got, want) || len(record.Revisions()) != revisions {
			t.Errorf("with the rollback %q, %d revisions and %s are left: %v", rollback, len(record.Revisions()), record.ScheduleText(), err)
		}
	}
}

func TestRevisionsAreNeitherUsedAgainNorOverflow(t *testing.T) {
	for stored, want := range map[int]int{7: 8, 2: 5, math.MaxInt: 5, math.MinInt: 5} {
		if got := nextRevision([]*schedule.Schedule{{Revision: stored}, {Revision: 4}}, 0, stored); got != want {
			t.Errorf("after %d: got %d, want %d", stored, got, want)
		}
	}
}
