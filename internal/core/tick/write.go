package tick

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/problem"
	"github.com/tidetable/tidetable/internal/core/requests"
	"github.com/tidetable/tidetable/schedule"
)

// A Kind is a kind of Write.
type Kind int

// The kinds, each with the fields that it uses.
const (
	// StoreStatus stores Status. It creates or adopts the ConfigMap if need be, and gives a new one the controls in Annotations.
	StoreStatus Kind = iota
	// Ask writes Message for another install to answer.
	Ask
	// MarkAsleep puts Replicas and Lookahead in the workload's mark of sleep, or for zero removes it.
	MarkAsleep
	// MarkSizes puts Sizes in the workload's mark of them, or for none removes it.
	MarkSizes
	// Scale sets the count to Replicas.
	Scale
	// MoveMinimum sets the minReplicas of HPA to Replicas, and saves its owner's.
	MoveMinimum
	// GiveBack restores the minimum that the owner of HPA set.
	GiveBack
	// Disown gives up the ownership of the minReplicas of HPA.
	Disown
	// TryResize asks the API server whether it would make Resizes, and ResizePods makes them.
	TryResize
	ResizePods
	// HoldPlaceholders asks for Replicas of them. With Renew it also extends their lease.
	HoldPlaceholders
	// Announce records a Normal Event with Reason and Message, and Warn records a Warning of Problem. Neither can fail.
	Announce
	Warn
)

// actions complete "could not".
var actions = [...]string{
	StoreStatus: "write its ConfigMap", Ask: "write its ConfigMap", MarkAsleep: "mark it as asleep or awake, and it sleeps only with that mark",
	MarkSizes: "note its pods' sizes on it, and they change only with that mark",
	Scale:     "write the count", MoveMinimum: "move the minimum of HPA ", GiveBack: "restore the minimum of HPA ", Disown: "give up the minimum of HPA ",
	TryResize: "try a resize", ResizePods: "resize a pod", HoldPlaceholders: "ask for placeholders ahead of a rise",
}

// A Write is one change to the cluster.
type Write struct {
	Kind     Kind
	Replicas int32
	HPA      string
	// Reason is also set where a Scale or a MoveMinimum carries out a decision.
	Reason, Message string
	Problem         problem.Problem
	Status          *Status
	Annotations     map[string]string
	Resizes         []requests.Resize
	Sizes           []schedule.Request
	Renew           bool
	Lookahead       time.Duration
	// CanWait marks a status that only adds the count just written, which the next tick would store too.
	CanWait bool

	// before is the Memory once the earlier writes are done.
	before *Memory
}

// ErrOvertaken says that what a write was decided on has changed since, so that it is to be decided again.
var ErrOvertaken = errors.New("it has changed since it was read")

// Perform does a tick's writes in order, and returns the Memory to keep. It stops at the first that fails, and returns
// that error. The caller must then tick again at once, which does the rest without the write that was refused.
func Perform(now time.Time, m Memory, writes []Write, do func(Write) error) (Memory, error) {
	for _, w := range writes {
		err := do(w)
		if err == nil {
			continue
		}
		m = *w.before
		if !errors.Is(err, ErrOvertaken) {
			m.unstored = m.unstored || w.Kind == StoreStatus
			m.refusals = append(slices.Clip(m.refusals), refusal{kind: w.Kind, hpa: w.HPA, at: now, problem: w.problemOf(err)})
		}
		return m, err
	}
	return m, nil
}

func (w Write) problemOf(err error) problem.Problem {
	if own, ok := errors.AsType[problem.Problem](err); ok {
		return own
	}
	code, subject := problem.WriteFailed, actions[w.Kind]+w.HPA
	if w.Kind == StoreStatus || w.Kind == Ask {
		code = problem.ScheduleNotStored
	}
	return code.Because(fmt.Sprintf("could not %s (%v)", subject, err)).About(subject)
}

// A refusal is a write that failed. Its like is left out until one tick has done without it, so that it blocks no other.
type refusal struct {
	kind    Kind
	hpa     string
	at      time.Time
	problem problem.Problem
	// passed is set once a tick has ended without it.
	passed bool
}

// keepRefusals drops those that are to be tried again. The wait keeps the ticks that writes bring from doing that without pause.
func (t *tick) keepRefusals() {
	if len(t.memory.refusals) > 0 {
		t.memory.refusals = slices.DeleteFunc(slices.Clone(t.memory.refusals), func(r refusal) bool {
			return r.passed && t.now.Sub(r.at).Abs() >= t.Install.Interval/2
		})
	}
	for _, r := range t.memory.refusals {
		t.problems.Add(r.problem)
	}
}

func (t *tick) passRefusals() {
	t.memory.refusals = slices.Clone(t.memory.refusals)
	for i := range t.memory.refusals {
		t.memory.refusals[i].passed = true
	}
}

func (t *tick) refuses(kind Kind, hpa string) bool {
	return slices.ContainsFunc(t.memory.refusals, func(r refusal) bool { return r.kind == kind && r.hpa == hpa })
}

func (t *tick) isRefusedByAdmission(kind Kind) bool {
	return slices.ContainsFunc(t.memory.refusals, func(r refusal) bool { return r.kind == kind && r.problem.Code == problem.RequestsRefused })
}

// write adds one to the list, and returns false if it is left out as refused.
func (t *tick) write(w Write) bool {
	if t.refuses(w.Kind, w.HPA) {
		return false
	}
	w.before = new(t.memory)
	t.writes = append(t.writes, w)
	return true
}

func announcement(reason, message string) Write {
	return Write{Kind: Announce, Reason: reason, Message: message}
}

func (t *tick) announce(reason, message string) {
	t.writes = append(t.writes, announcement(reason, message))
}

func (t *tick) wrote(kind Kind, hpa string) bool {
	return slices.ContainsFunc(t.writes, func(w Write) bool { return w.Kind == kind && w.HPA == hpa })
}
