package closedloop

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/guard"
)

// A trial is Tidetable's run of a scenario and a plain HPA's.
type trial struct {
	*run
	// ours and theirs reach from the opt-in to the way out.
	ours, theirs []Moment
}

func try(sc Scenario) trial {
	before := begin(sc)
	t := trial{run: before.withTidetable()}
	first, end := int(sc.OptIn/Tick), len(t.moments)
	if i := slices.IndexFunc(t.moments, func(m Moment) bool { return m.Left }); i >= 0 {
		end = i
	}
	t.ours = t.moments[first:end]
	maximum := sc.HPA.Max
	if !sc.KeepHPA && sc.Settings["max-replicas"] == "" {
		maximum = max(100, 4*t.ours[0].Found)
	}
	// The check of sizes allows one eviction, and the others judge what follows it.
	if i := slices.IndexFunc(t.ours, func(m Moment) bool { return m.Evicted }); i >= 0 {
		before.cluster.evictions = []time.Duration{t.ours[i].At}
	}
	t.theirs = before.withTheHPA(maximum).moments[first:end]
	return t
}

// checks hold Tidetable to an HPA's service and cost, but for the differences in docs/how-it-works.md, and to its own rules.
// They judge by the truth, and every story gets all of them.
var checks = map[string]func(trial) error{
	"falls": trial.everyFallIsSafe, "service": trial.servesAsAnHPADoes, "cost": trial.costsAsAnHPADoes, "controls": trial.obeysControls,
	"sleep": trial.sleepsOnlyWhenItMay, "sizes": trial.resizesSafely, "owed": trial.leavesNothingOwed, "writes": trial.comesToRest,
	"guard": trial.keepsItsGuard,
}

const (
	delay = 5 * time.Minute
	// slowestStart is the longest that a fault makes a start.
	slowestStart = 15 * time.Minute
	burstKept    = 150 * time.Minute
	// slack is the tolerance, and the most that samples jitter.
	slack = 1.1 * 1.05
)

// fullest is the highest share of the request that Tidetable's settings aim at.
func (sc Scenario) fullest() float64 {
	if strings.Contains(sc.Settings["targets"], "cpu=auto") {
		return 0.9
	}
	return target
}

func (sc Scenario) overloaded(m Moment) bool {
	return m.Throttled || m.Used*(1-sc.Jitter) > sc.fullest()*m.Requested+1e-9
}

// needs is the count of pods like the Ready ones that a load keeps at a share of their request.
func (sc Scenario) needs(m Moment, load, share float64) float64 {
	size := m.Size
	if m.Ready > 0 {
		size = m.Requested / float64(m.Ready)
	}
	return load / max(share*size-sc.Pods.FixedPart, 0.01)
}

// cannotAct is true while no autoscaler could change the count.
func (t trial) cannotAct(m Moment) bool { return t.faultsAt(m.At).has(Down, NoScales) }

func (t trial) everyFallIsSafe() error {
	for _, m := range t.ours {
		// Under an HPA, falls are that HPA's.
		toTheMaximum := t.Settings["max-replicas"] == fmt.Sprint(m.Replicas)
		if m.Replicas >= m.Found || t.KeepHPA || m.Pin > 0 || m.Capped && m.Replicas >= m.Ceiling || toTheMaximum {
			continue
		}
		// Its samples are of one of these ticks.
		recent := t.moments[m.At/Tick-time.Duration(t.Lag) : m.At/Tick+1]
		var breach string
		switch {
		case !slices.ContainsFunc(recent, func(m Moment) bool { return !t.overloaded(m) }):
			breach = "while pods were overloaded"
		case !slices.ContainsFunc(recent, func(then Moment) bool {
			return float64(m.Replicas+1)*slack >= t.needs(then, then.Used-t.Pods.FixedPart*float64(then.Ready), t.fullest())
		}):
			breach = "below what the load needs"
		case m.Invalid:
			breach = "while a setting was invalid"
		case m.Decision.Reason == decide.AtMaximum && t.Settings["max-replicas"] == "":
			breach = "to a maximum that nobody set"
		case slices.ContainsFunc(t.moments[(m.At-delay)/Tick+1:m.At/Tick], func(m Moment) bool { return m.Paused }):
			breach = "just after a pause"
		default:
			continue
		}
		return fmt.Errorf("it fell %s: %+v", breach, m)
	}
	return nil
}

func (t trial) unserved(m Moment) float64 {
	return max(0, m.Load+t.Pods.FixedPart*float64(m.Ready)-m.Requested)
}

// servesAsAnHPADoes allows that Tidetable keeps no pods beyond its own target,
// so a rise that it could not foresee lacks those that the HPA had to spare, until more come.
func (t trial) servesAsAnHPADoes() error {
	var load, ours, theirs, spare float64
	var within time.Duration
	for i, m := range t.ours {
		// A count that others have set is in pods, which may be smaller than the HPA's.
		byOthers := m.Pin > 0 || i > 0 && m.Found < t.ours[i-1].Replicas
		if byOthers || !m.Throttled && m.Used <= slack*t.fullest()*m.Requested && t.unserved(m) == 0 {
			spare, within = max(0, t.theirs[i].Requested-m.Requested), m.At
		}
		short := t.unserved(m)
		if m.Replicas == 0 && t.faultsAt(m.At).has(Down) || m.Pin > 0 && m.Size < t.Pods.Request {
			// Only the applier wakes a sleeping workload, and a pin counts pods whatever their size.
			short = min(short, t.unserved(t.theirs[i]))
		}
		unseen := m.At-within <= time.Duration(t.Lag+1)*Tick || t.faultsAt(m.At).has(Blind, Blinking, Unscraped)
		if m.Replicas > m.Ready || unseen || m.Paused || t.cannotAct(m) {
			short = max(0, short-spare)
		}
		load, ours, theirs = load+m.Load, ours+short, theirs+t.unserved(t.theirs[i])
	}
	if ours > 1.1*theirs+0.002*load {
		return fmt.Errorf("it left %.2f%% of the load unserved, and an HPA %.2f%%", 100*ours/load, 100*theirs/load)
	}
	return nil
}

// reserved is the cores that Tidetable asks for. Under an HPA, what lies above the minimum is that HPA's doing.
func (m Moment) reserved() float64 {
	return float64(min(m.Replicas, cmp.Or(m.Floor, m.Replicas))) * m.Size
}

// allowed is the most cores that the rules let Tidetable reserve at each tick.
func (t trial) allowed() []float64 {
	wanted := make([]float64, len(t.ours))
	share := target
	peak := slices.MaxFunc(t.moments[:t.OptIn/Tick], func(a, b Moment) int { return cmp.Compare(a.Used, b.Used) }).Used
	for i, m := range t.ours {
		if t.Settings["guard"] != "" {
			share = min(share, guard.Step*t.Pods.Knee, guard.Step*t.kneeAt(m.At))
			// A limit is learnt in cores a pod, so larger pods are not taken to do more.
			m.Requested = min(m.Requested, float64(m.Ready)*t.Pods.Request)
		}
		// It is as many as the HPA has or as the load needs, and a spare for each failing pod.
		needed := math.Ceil(t.needs(m, m.Load+t.Pods.FixedPart*float64(m.Failing), share)) + float64(m.Failing)
		needed = max(needed, min(t.needs(m, m.Load+m.Headroom, 1), 3*needed))
		wanted[i] = max(float64(t.theirs[i].Replicas)*t.theirs[i].Size, max(needed, 2)*m.Size)
		if m.Size > t.Pods.Request {
			// Pods that cannot be more are sized for their peaks.
			wanted[i] = max(wanted[i], min(float64(t.HPA.Min)*m.Size, peak/target))
		}
	}
	// The schedule may keep the level of a burst for a while, as more often follow.
	for i, m := range slices.Backward(t.ours) {
		if planned := float64(m.Decision.Planned) * m.Size; planned > wanted[i] {
			wanted[i] = min(planned, slices.Max(wanted[max(0, i-int(burstKept/Tick)):i+1]))
		}
	}
	allowed, held, heldPods := make([]float64, len(wanted)), 0.0, int32(0)
	for i, m := range t.ours {
		// It rises one start ahead, and falls one delay later, or one long window later while pods are in trouble.
		ahead, behind, active := t.Pods.StartTime+delay, 2*delay, t.faultsAt(m.At)
		if slices.ContainsFunc(t.Faults, func(f Fault) bool { return f.From <= m.At && f.troublesPods() }) {
			ahead, behind = slowestStart+delay, decide.TroubleWindow+delay
		}
		allowed[i] = slices.Max(wanted[max(0, i-int(behind/Tick)):min(len(wanted), i+int(ahead/Tick)+1)])
		// It never falls while it is in doubt or overloaded, and it cannot while it is paused or its writes fail.
		if m.Invalid || m.Paused || t.overloaded(m) || active.has(Blind, Unscraped, Down, NoScales, NoMinimums) {
			before := t.ours[max(0, i-1)]
			held = max(cmp.Or(held, before.reserved()), allowed[i])
			if m.Found > before.Replicas {
				heldPods = m.Found
			}
			// A hold keeps pods, whatever their size becomes.
			if m.Found > before.Replicas || m.Size > before.Size {
				held = max(held, float64(max(m.Found, heldPods))*m.Size)
			}
			allowed[i], wanted[i] = held, max(wanted[i], min(held, m.reserved()))
		} else {
			held, heldPods = 0, 0
		}
	}
	return allowed
}

func (f Fault) troublesPods() bool {
	return slices.Contains([]FaultKind{Slow, Pending, Evicted, CrashLooping, Flapping, Unready, Stalled, Broken, Canary, Quota, OneSize, SmallNodes, LowMemory}, f.Kind)
}

// costsAsAnHPADoes judges the whole run, and then its last hour, by which a surge must be forgotten.
func (t trial) costsAsAnHPADoes() error {
	allowed := t.allowed()
	for _, from := range []int{0, len(allowed) - int(time.Hour/Tick)} {
		var ours, most, theirs float64
		for i, m := range t.ours[from:] {
			rival := t.theirs[from+i]
			ours, most, theirs = ours+m.reserved(), most+allowed[from+i], theirs+float64(rival.Replicas)*rival.Size
		}
		if ticks := float64(len(allowed) - from); ours > slack*most+ticks*t.Pods.Request {
			return fmt.Errorf("from %s it reserved %.1f cores, an HPA %.1f, and the rules allow %.1f; it ends as %+v",
				t.ours[from].At, ours/ticks, theirs/ticks, most/ticks, t.ours[len(t.ours)-1])
		}
	}
	return nil
}

func (t trial) obeysControls() error {
	for i, m := range t.ours[1:] {
		before, decided := t.ours[i], m.Decision.Reason != "" && !t.cannotAct(m)
		switch {
		case m.Paused && m.Found > 0 && m.Replicas != m.Found && !t.KeepHPA:
			return fmt.Errorf("it was scaled while paused: %+v", m)
		case m.Paused || !decided || m.Decision.Reason == decide.Contested || t.KeepHPA && t.faultsAt(m.At).has(NoMinimums):
		case m.Pin > 0 && before.Pin == m.Pin && (m.Replicas < min(m.Pin, m.Decision.Max) || m.Replicas > max(m.Pin, m.Decision.Min) && !t.KeepHPA):
			return fmt.Errorf("it left its pin: %+v", m)
		case m.Pin == 0 && m.Capped && t.moments[min(int((m.At+slowestStart)/Tick)+2, len(t.moments)-1)].Capped &&
			m.Replicas > m.Ceiling && (m.Ceiling == 0 || !t.KeepHPA) && !t.mayNotRecordSleep(m):
			return fmt.Errorf("it was above its ceiling: %+v", m)
		}
	}
	return nil
}

// mayNotRecordSleep is true while either mark is refused.
func (t trial) mayNotRecordSleep(m Moment) bool {
	return m.Ceiling == 0 && t.faultsAt(m.At).has(NoConfigMaps, NoMarks)
}

func (t trial) sleepsOnlyWhenItMay() error {
	for i, m := range t.ours {
		idles := t.Settings["min-replicas"] == "0" && m.Load == 0 && !m.Invalid && !t.faultsAt(m.At).has(Blind)
		may := m.Pin == 0 && (idles || m.Capped && m.Ceiling == 0)
		if m.Replicas == 0 && !may && m.Decision.Reason != "" && !t.cannotAct(m) {
			return fmt.Errorf("it was asleep when it should not be: %+v", m)
		}
		// A pod is Ready when the window ends, if the HPA's is, which was woken just in time.
		if i > 0 && t.ours[i-1].Capped && !m.Capped && !m.Invalid && m.Load > 0 && m.Ready == 0 && t.theirs[i].Ready > 0 && t.Settings["min-replicas"] != "0" {
			return fmt.Errorf("no pod was Ready when the window ended: %+v", m)
		}
	}
	return nil
}

func (t trial) resizesSafely() error {
	var keptAway, evictions int
	for i, m := range t.ours[1:] {
		// It takes a size back by its ConfigMap and by resizes.
		if m.Paused || t.faultsAt(m.At).has(Down, NoConfigMaps, NoResizes) {
			keptAway, evictions = 0, 0
		}
		keptAway++
		if !m.KeptAway {
			keptAway = 0
		}
		if m.Evicted {
			evictions++
		}
		if time.Duration(keptAway)*Tick > time.Minute || evictions > 1 {
			return fmt.Errorf("its size kept a pod from running for over a minute, or had a second one evicted: %+v", m)
		}
		before := t.ours[i]
		shrank := m.Ready >= before.Ready && m.Requested < before.Requested-1e-9 && len(t.faultsAt(m.At)) == 0 && m.Size < t.Pods.Request
		recent := t.moments[m.At/Tick-time.Duration(t.Lag)-1 : m.At/Tick+1]
		if shrank && !slices.ContainsFunc(recent, func(then Moment) bool { return then.Used <= slack*t.fullest()*m.Requested }) {
			return fmt.Errorf("a resize left too little for the load: %+v", m)
		}
	}
	return nil
}

// leavesNothingOwed judges the end of a run that has a way out.
func (t trial) leavesNothingOwed() error {
	c := &t.cluster
	var owed string
	switch {
	case t.left == "":
	case c.replicas == 0:
		owed = "it is still asleep"
	case c.marks.WakeReplicas > 0 || len(c.marks.Sizes) > 0:
		owed = "it is still marked"
	case c.configMap.Status.Active:
		owed = "its status says that a hand-back is owed"
	case c.hpa != nil && (c.hpa.Min != t.HPA.Min || c.saved != nil):
		owed = fmt.Sprintf("its HPA has a minimum of %d and the marks %+v, and its owner set %d", c.hpa.Min, c.saved, t.HPA.Min)
	case c.admitted != 0 || slices.ContainsFunc(c.pods, func(p *pod) bool {
		return cmp.Or(p.asked, p.request, c.Request) != c.Request || cmp.Or(p.memory, templateMemory) != templateMemory
	}):
		owed = "a pod does not have the template's size"
	case c.placeholders > 0:
		owed = "placeholders still run"
	case c.hpa == nil && t.leftWith < t.peakOnRecord:
		owed = fmt.Sprintf("it was left with %d replicas, and its peak needs %d", t.leftWith, t.peakOnRecord)
	}
	if owed != "" {
		return fmt.Errorf("after %s, %s: %+v", t.left, owed, t.moments[len(t.moments)-1])
	}
	return nil
}

func (t trial) comesToRest() error {
	if i := slices.IndexFunc(t.moments, func(m Moment) bool { return m.Restless }); i >= 0 {
		return fmt.Errorf("its writes kept bringing more: %+v", t.moments[i])
	}
	return nil
}
