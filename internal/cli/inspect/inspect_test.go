package inspect

import (
	"fmt"
	"slices"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tidetable/tidetable/internal/cluster/snapshot"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/plan"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/control"
	"github.com/tidetable/tidetable/schedule"
)

var six = time.Date(2026, time.March, 2, 6, 0, 0, 0, time.UTC)

func fromSix(step time.Duration, replicas ...int32) *schedule.Schedule {
	return &schedule.Schedule{Revision: 1, Trusted: true, Start: six, Step: schedule.Duration{Duration: step}, Replicas: replicas}
}

func TestTheTimetableWeighsAPinTheScheduleWindowsAndTheMaximum(t *testing.T) {
	d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{
		"tidetable.io/enabled": "true", "tidetable.io/default-replicas": "3", "tidetable.io/max-replicas": "10",
		"tidetable.io/application-time-to-start": "5m", "tidetable.io/windows": "daily 07:30 to 08:30, x2",
	}}}
	record := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Labels: map[string]string{store.ManagedByKey: store.ManagedBy}, Annotations: map[string]string{control.PinKey: "1 for 20m"},
	}}
	s := Read(snapshot.Of(six, workload.Of(d), record), settings.Install{}, Applier{})
	s.Newest = fromSix(time.Hour, 2, 4, 6)
	s.Policy.Schedule = s.Newest

	var got []string
	for change := range s.Timetable(six, six.Add(12*time.Hour)) {
		got = append(got, fmt.Sprint(change.At.Format("15:04 "), change.Replicas, " ", change.Reason))
	}
	want := []string{"06:00 1 Pinned", "06:20 2 Scheduled", "06:55 4 Scheduled", "07:25 8 Window", "07:55 10 AtMaximum", "08:30 6 Scheduled", "09:00 3 DefaultReplicas"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestDiffJoinsSlotsOfDifferentSteps(t *testing.T) {
	at := func(minutes time.Duration) time.Time { return six.Add(minutes * time.Minute) }
	got := Diff(fromSix(time.Hour, 2, 4, 9), fromSix(30*time.Minute, 3, 3, 4, 5), at(10))
	if diff := cmp.Diff([]Difference{{at(10), at(60), 2, 3}, {at(90), at(120), 4, 5}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnApplierIsAbsentOnceItsLeaseIsOldOrGivenUp(t *testing.T) {
	for _, c := range []struct {
		holder string
		age    time.Duration
		want   ApplierState
	}{{"a", 45 * time.Second, Running}, {"a", 46 * time.Second, Absent}, {"", 0, Absent}} {
		lease := &coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &c.holder, LeaseDurationSeconds: new(int32(15)), RenewTime: new(metav1.NewMicroTime(six)),
		}}
		if got := ReadLease(six.Add(c.age), "tidetable", lease).State; got != c.want {
			t.Errorf("held by %q and renewed %s ago: %s, want %s", c.holder, c.age, got, c.want)
		}
	}
}

func planned(now time.Time, plan *schedule.Schedule, annotations map[string]string) *Subject {
	annotations["tidetable.io/enabled"], annotations["tidetable.io/application-time-to-start"] = "true", "1m"
	s := Read(snapshot.Of(now, workload.Of(&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Annotations: annotations}}), nil), settings.Install{}, Applier{})
	plan.PlannedAt, s.Newest, s.Policy.Schedule = six, plan, plan
	return s
}

func TestASchedulesEndIsTheNextChangeOnlyOnceThePlannerIsLate(t *testing.T) {
	if next := planned(six.Add(time.Hour), fromSix(24*time.Hour, 4, 4), map[string]string{}).Next(); next != nil {
		t.Errorf("a fresh, flat schedule has the change %+v", next)
	}
	next := planned(six.Add(30*time.Hour), fromSix(24*time.Hour, 4, 4), map[string]string{}).Next()
	if next == nil || !next.At.Equal(six.Add(48*time.Hour)) || next.Replicas != 1 {
		t.Errorf("a stale schedule has the change %+v, want its end", next)
	}
}

func TestADateBeyondTheScheduleIsForecastForItsWeekdayOnTheWallClock(t *testing.T) {
	s := planned(six, fromSix(time.Hour, slices.Repeat([]int32{2}, 48)...), map[string]string{
		"tidetable.io/time-zone": "Europe/Berlin", "tidetable.io/windows": "2026-07-10, x3",
	})
	if !s.Reaches(six.Add(48*time.Hour)) || s.Reaches(six.Add(49*time.Hour)) {
		t.Error("the schedule does not reach exactly its 48 hours")
	}
	// Fridays alone peak, from 13:00 to 19:00 in Berlin, where it is summer by the sale.
	history := load.History{Start: six.Add(-28 * 24 * time.Hour), Step: time.Minute}
	for at := history.Start.In(s.Zone()); at.Before(six); at = at.Add(time.Minute) {
		point := load.Point{Total: 1.2, Pods: 2, Known: true}
		if at.Weekday() == time.Friday && at.Hour() >= 13 && at.Hour() < 19 {
			point.Total = 3.3
		}
		history.Points = append(history.Points, point)
	}
	series := []plan.Series{{Target: schedule.Target{Name: "cpu", Amount: 0.7, Request: 1}, History: history}}
	for day, want := range map[int][]string{9: {"00:00 2", "23:59 6"}, 10: {"00:00 6", "12:59 15", "19:00 6"}} {
		from := time.Date(2026, time.July, day, 0, 0, 0, 0, s.Zone())
		projected, err := s.Projected(series, from, from.AddDate(0, 0, 1))
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for change := range projected.Timetable(from, from.AddDate(0, 0, 1)) {
			got = append(got, fmt.Sprint(change.At.In(s.Zone()).Format("15:04 "), change.Replicas))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%d July: %s", day, diff)
		}
	}
}

func TestTryingARecurringMultiplierNeedsANewForecast(t *testing.T) {
	for windows, reaches := range map[string]bool{"fri 18:00 for 3h, x3": false, "2026-03-02, x3": true, "daily, at least 4": true} {
		d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"tidetable.io/enabled": "true"}}}
		s := Read(snapshot.Of(six, workload.Of(d), nil), settings.Install{}, Applier{})
		s.Newest = fromSix(time.Hour, 2, 4, 6)
		if err := s.Try([]string{"windows=" + windows}); err != nil || s.Reaches(six.Add(time.Hour)) != reaches {
			t.Errorf("%s: got the error %v, want the schedule to serve: %t", windows, err, reaches)
		}
	}
}
