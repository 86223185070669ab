package score

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/schedule"
)

// A Published is the forecast that stood when a slot began, of the first target that had one.
type Published struct {
	Start     time.Time         `json:"start"`
	Step      schedule.Duration `json:"step"`
	Target    string            `json:"target"`
	FixedPart float64           `json:"fixedPart,omitempty"`
	Expected  float64           `json:"expected"`
	Upper     float64           `json:"upper"`
	Replicas  int32             `json:"replicas"`
	Trusted   bool              `json:"trusted,omitempty"`
}

// A Usage is what the pods used of one target.
type Usage struct {
	Target string
	// Limit is where a pod's CPU is throttled, or zero.
	Request, Limit float64
	History        load.History
}

// A Replayed is what the side that did not run would have done at one tick: the replicas that
// the load would have filled, those asked for and those Ready.
type Replayed struct {
	Need            float64
	Replicas, Ready int32
}

// News is what has come since a ledger was last written.
type News struct {
	Now time.Time
	// Schedule has stood since it was planned. It may be nil.
	Schedule *schedule.Schedule
	// Usage is by target, all at one step.
	Usage []Usage
	// ReplacedPod is zero, or else the size without applied requests.
	Pod, ReplacedPod Size
	// Replicas is the count now.
	Replicas int32
	// Observing is set in observe mode, where the replay is of Tidetable and not of what it replaced.
	Observing bool
	Sleep     decide.Sleep
	// Tidetable was in charge from From on, and up to Until unless that is zero.
	From, Until time.Time
	// IdleReplicas is what Tidetable replaced runs with no load.
	IdleReplicas int32
	// Objective has the values of the query of the guard or the backlog in Settings, where there is one.
	Settings  settings.Settings
	Objective load.History
}

// NewLedger returns one that covers nothing before a time.
func NewLedger(now time.Time) Ledger {
	since := now.UTC().Truncate(time.Minute).Add(time.Minute)
	return Ledger{Format: Format, Since: since, Until: since}
}

// Unentered returns the span that has usage data and is not in the ledger yet. It may be empty.
func (l Ledger) Unentered(n News) (from, to time.Time) {
	from, to = calendar.Later(l.Until, DaysBack(n.Now, KeptDays)), n.Now
	for _, u := range n.Usage {
		from = calendar.Later(from, u.History.Start)
		if u.History.End().Before(to) && !n.Sleep.UnderCeiling() {
			to = u.History.End()
		}
	}
	return from, calendar.Later(from, to)
}

// Enter takes in the news. replayed gives the ticks of any part of the span that is Unentered.
// Where it gives none, the two sides count as equal.
func (l *Ledger) Enter(n News, replayed func(from, to time.Time) []Replayed) {
	l.forget(n.Now)
	l.publish(n.Schedule, n.Now)
	from, to := l.Unentered(n)
	for at, step := from, n.Usage[0].History.Step; step > 0 && !at.Add(step).After(to); at = at.Add(step) {
		l.enterPoint(n, at, replayed(at, at.Add(step)))
		l.Until = at.Add(step).UTC()
	}
	// Data that is this late will not come, and its time is then missing.
	l.Until = calendar.Later(l.Until, n.Now.UTC().Add(-6*time.Hour).Truncate(time.Minute))
	l.Pending = slices.DeleteFunc(l.Pending, func(p Published) bool {
		done := !p.Start.Add(p.Step.Duration).After(l.Until)
		if done {
			l.judge(p, n.Usage)
		}
		return done
	})
	l.Pending = l.Pending[max(0, len(l.Pending)-keptPending):]
}

// publish remembers the slots that have begun under a schedule.
func (l *Ledger) publish(s *schedule.Schedule, now time.Time) {
	if s == nil || len(s.Targets) == 0 {
		return
	}
	t, from := s.Targets[0], calendar.Later(s.PlannedAt, l.Since)
	if len(l.Pending) > 0 {
		from = calendar.Later(from, l.Pending[len(l.Pending)-1].Start.Add(1))
	}
	for i := range min(len(t.Expected), len(t.Upper), len(s.Replicas)) {
		start := s.SlotStart(i)
		if !start.Before(from) && start.Before(now) && s.SlotStart(i+1).After(l.Until) {
			l.Pending = append(l.Pending, Published{start, s.Step, t.Name, t.FixedPart, t.Expected[i], t.Upper[i], s.Replicas[i], s.Trusted})
		}
	}
}

func (l *Ledger) enterPoint(n News, at time.Time, replayed []Replayed) {
	span := n.Usage[0].History.Step
	change, known := l.ChangeAt(at)
	if at.Before(n.From) || !n.Until.IsZero() && !at.Before(n.Until) || known && !change.Reason.Writes() && change.Reason != decide.Observing && !n.Observing {
		l.dayOf(at).Off += span.Hours()
		return
	}
	var need float64
	var pods int32
	one := Tally{Hours: span.Hours()}
	if slices.ContainsFunc(n.Sleep.Intervals, func(interval decide.SleepInterval) bool {
		return !at.Before(interval.From) && (interval.To.IsZero() || at.Before(interval.To))
	}) {
		// The demand is unknown, so the other side counts with the least that it could have run.
		one.Asleep, one.Replaced.Reserved = one.Hours, cmp.Or(n.ReplacedPod, n.Pod).For(float64(n.IdleReplicas)*one.Hours)
		l.slotOf(at).Known, *l.dayOf(at) = true, l.dayOf(at).Plus(one)
		return
	}
	for _, u := range n.Usage {
		point := u.History.At(at)
		if !point.Known || u.Request <= 0 {
			return
		}
		need, pods = max(need, point.Demand(u.Limit)/u.Request), max(pods, point.Pods)
		switch u.Target {
		case settings.CPU:
			one.UsedCoreHours = point.Total * one.Hours
		case settings.Memory:
			one.UsedGiBHours = point.Total / GiB * one.Hours
		}
	}
	if pods == 0 {
		pods = l.countAt(at, n.Replicas)
	}
	if pods == 0 {
		one.Asleep = one.Hours
	}
	slot := l.slotOf(at)
	slot.Known, slot.Peak, slot.Pods = true, max(slot.Peak, rounded(need)), max(slot.Pods, pods)
	one.Ours = serve(n.Pod, Replayed{need, pods, pods}, span)
	if len(replayed) == 0 {
		replayed = []Replayed{{need, pods, pods}}
	}
	for _, tick := range replayed {
		if math.IsNaN(tick.Need) {
			tick.Need = need
		}
		one.Replaced, slot.Replayed = one.Replaced.Plus(serve(cmp.Or(n.ReplacedPod, n.Pod), tick, span/time.Duration(len(replayed)))), tick.Replicas
	}
	if value := n.Objective.At(at); value.Known && !n.Observing {
		if n.Settings.Backlog.Query == "" {
			one.Guard = kept(one.Ours.Demand, !n.Settings.Guard.Broken(value.Total))
		} else {
			one.Backlog = kept(one.Ours.Demand, value.Total <= n.finishes(pods))
		}
	}
	if n.Observing {
		one.Ours, one.Replaced, one.Observed = one.Replaced, one.Ours, one.Hours
		one.Observing = Sides{one.Ours, one.Replaced}
	}
	day := l.dayOf(at)
	*day = day.Plus(one)
}

// finishes returns the work that so many pods do in the time that it may wait.
func (n News) finishes(pods int32) float64 {
	i := slices.IndexFunc(n.Usage, func(u Usage) bool { return u.Target == n.Settings.AutoTarget() })
	return float64(pods) * n.Usage[i].Request * n.Settings.Backlog.Within.Seconds()
}

// countAt stands in where usage does not count the pods, as a named query's does not.
func (l *Ledger) countAt(t time.Time, now int32) int32 {
	if change, ok := l.ChangeAt(t); ok && change.Reason.Writes() && (!change.UnderHPA || change.Replicas == 0) {
		return change.Replicas
	}
	return now
}

func serve(pod Size, r Replayed, span time.Duration) Service {
	s := Service{Reserved: pod.For(float64(r.Replicas) * span.Hours()), Demand: r.Need * span.Hours()}
	// History is rounded, so a pod that is exactly full may read a little over.
	if short := r.Need - float64(r.Ready); short > 1e-3*r.Need {
		s.Unserved, s.MinutesShort = short*span.Hours(), span.Minutes()
	}
	return s
}

// judge sets a published slot against the load that came.
func (l *Ledger) judge(p Published, usage []Usage) {
	i := slices.IndexFunc(usage, func(u Usage) bool { return u.Target == p.Target })
	if i < 0 || usage[i].Request <= 0 {
		return
	}
	h, request, end := usage[i].History, usage[i].Request, p.Start.Add(p.Step.Duration)
	for at := p.Start; at.Before(end); at = at.Add(SlotStep) {
		slot := l.slotOf(at)
		fixed := p.FixedPart * float64(slot.Pods)
		slot.Expected, slot.Upper = max(slot.Expected, rounded((p.Expected+fixed)/request)), max(slot.Upper, rounded((p.Upper+fixed)/request))
		slot.Planned = max(slot.Planned, p.Replicas)
	}
	var sum, peak, points float64
	for at := p.Start; h.Step > 0 && at.Before(end); at = at.Add(h.Step) {
		if point := h.At(at); point.Known {
			came := max(0, point.Total-p.FixedPart*float64(point.Pods))
			sum, peak, points = sum+came, max(peak, came), points+1
		}
	}
	if points == 0 {
		return
	}
	m, hours := &l.dayOf(p.Start).Forecast, p.Step.Hours()
	m.Hours, m.Load, m.Error = m.Hours+hours, m.Load+sum/points/request*hours, m.Error+math.Abs(p.Expected-sum/points)/request*hours
	// A bound is published to three digits.
	if peak <= 1.005*p.Upper {
		m.Held += hours
	}
	if p.Trusted {
		m.Trusted += hours
	}
}

func rounded(replicas float64) float32 { return float32(math.Round(100*min(replicas, 1e6)) / 100) }
