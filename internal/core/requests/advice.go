// Package requests turns usage into recommended requests, and decides when running pods get them.
package requests

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/schedule"
)

const (
	day = 24 * time.Hour
	// Remembered holds each weekday twice.
	Remembered = 14 * day
	// ToAdvise is the least history that gives advice.
	ToAdvise = 3 * day
	// ToApply is the least history for applying advice, so that a weekly peak has been seen.
	ToApply = 7 * day
)

// A Container is what one requests and has used.
type Container struct {
	Name string
	// Template differs from Today where Tidetable has resized it.
	Today, Template, Limits settings.Requests
	// Least and Most are from LimitRanges.
	Least, Most settings.Requests
	// Shares holds the lowest utilisation of each request that an autoscaler aims at.
	Shares settings.Requests
	// CPU is the total of all pods, and Busiest the busiest pod's. Memory is the fullest pod's peak in each step.
	CPU, Busiest, Memory load.History
	// Resident is Memory without its page cache, where that is known.
	Resident load.History
	// Heap is the most that a JVM's heap may grow to, or zero.
	Heap float64
	// StartUp is the most CPU that it has used while it started.
	StartUp float64
	// KilledAt is when it last ran out of memory or was evicted for it. Answered is set if its request has changed since.
	KilledAt time.Time
	Answered bool
	// Counted is set if its CPU is part of what the count goes by.
	Counted bool
}

// A Workload is all that advice depends on.
type Workload struct {
	Now        time.Time
	Containers []Container
	// Guaranteed pods stay so, and their limits move with their requests.
	Guaranteed bool
	Settings   settings.Settings
	Count      Count
	// TimeToStart is how long its pods take, or zero.
	TimeToStart time.Duration
	// Quota is what the quotas leave to it, or nil. Pod is what each pod takes of that today.
	Quota *score.Amounts
	Pod   score.Amounts
	// Needed is the least history to go by.
	Needed time.Duration
}

// An Advice is for one resource of one container. Its JSON form is public.
type Advice struct {
	Container string `json:"container"`
	Resource  string `json:"resource"`
	// Today is zero where there is no request, and Advised where there is no advice.
	Today   float64 `json:"today,omitempty"`
	Advised float64 `json:"advised,omitempty"`
	Reason  string  `json:"reason"`
	Days    float64 `json:"days"`
}

// Changes is true of advice that differs from today.
func (a Advice) Changes() bool { return a.Advised > 0 && a.Advised != a.Today }

// A Result is the advice for a workload, and its mean count before and after.
type Result struct {
	Advice        []Advice `json:"advice"`
	ReplicasToday float64  `json:"meanReplicasToday"`
	Replicas      float64  `json:"meanReplicasAdvised"`
}

// Needed shortens a span of history for a workload whose history setting says that less is enough.
func Needed(span time.Duration, s settings.Settings) time.Duration { return min(span, s.History/2) }

// Span returns how far back a resource's usage is read. Memory goes back five weeks, to see a monthly peak.
func Span(resource string, s settings.Settings) time.Duration {
	span := Remembered
	if resource == settings.Memory {
		span = 35 * day
	}
	if s.SourceOf(settings.KeyHistory) != "" {
		return min(span, s.History)
	}
	return span
}

// Advise sizes every container. Its advice for each is in the order of settings.Resources.
func (w Workload) Advise() Result {
	w = w.Cleaned()
	counted := w.countedCPU()
	scale, why := counted.choose(w)
	cpu, size := make([]Advice, len(w.Containers)), 0.0
	for i, c := range w.Containers {
		cpu[i] = w.withinBounds(c, w.adviseCPU(c, scale, why))
		if c.Counted {
			size += cmp.Or(cpu[i].Advised, cpu[i].Today)
		}
	}
	r := Result{ReplicasToday: counted.meanCount(w.Count, counted.today), Replicas: counted.meanCount(w.Count, size)}
	for i, c := range w.Containers {
		r.Advice = append(r.Advice, cpu[i], w.withinBounds(c, w.adviseMemory(c, counted.crowding(w.Count, size))))
	}
	w.fitToQuota(r.Advice, counted.peakCount(w, size))
	return r
}

// begin has a reason only where there is too little history.
func (w Workload) begin(c Container, resource string, h load.History) Advice {
	span := observed(h)
	a := Advice{Container: c.Name, Resource: resource, Today: c.Today[resource], Days: math.Round(10*span.Hours()/24) / 10}
	if !w.enough(h) {
		a.Reason = fmt.Sprintf("too little history: it has %s, and needs %s", spanText(span), spanText(w.Needed))
	}
	return a
}

// enough allows for the gaps that rollouts leave.
func (w Workload) enough(h load.History) bool { return observed(h) > 0 && observed(h) >= w.Needed*9/10 }

func spanText(span time.Duration) string {
	if span < 2*day {
		return calendar.Brief(span.Round(time.Minute))
	}
	return fmt.Sprintf("%.3g days", math.Round(10*span.Hours()/24)/10)
}

func (a *Advice) format(amount float64) string { return schedule.FormatRequest(a.Resource, amount) }

// Sizes returns those of the template's sizes that the advice replaces. Where there is no advice, today's stands.
func (r Result) Sizes(template []schedule.Request) (sizes []schedule.Request) {
	for _, a := range r.Advice {
		for _, size := range template {
			if size.To = cmp.Or(a.Advised, a.Today); size.Container == a.Container && size.Resource == a.Resource && size.To != size.From && size.To > 0 {
				sizes = append(sizes, size)
			}
		}
	}
	return sizes
}
