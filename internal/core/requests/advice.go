// Package requests turns usage into recommended requests, and decides when running pods get them.
package requests

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/tidetable/tidetable/internal/core/load"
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
	// A request stays unless the advice is this much lower, so that it does not wobble.
	worthAFall = 0.9
	// A rise that would only restore a part of the margin is not made either.
	worthARise = 1.02
)

// smallest is what any container gets.
var smallest = settings.Requests{settings.CPU: 0.01, settings.Memory: 16 << 20}

// A Container is what one requests and has used.
type Container struct {
	Name          string
	Today, Limits settings.Requests
	// Least and Most are from LimitRanges.
	Least, Most settings.Requests
	// CPU is the total of all pods. Memory is the fullest pod's peak in each step.
	CPU, Memory load.History
	// StartUp is the most CPU that it has used while it started.
	StartUp float64
	// Killed is set if it has run out of memory, and Answered if its request has changed since.
	Killed, Answered bool
	// Counted is set if its CPU is part of what the count goes by.
	Counted bool
}

// A Workload is all that advice depends on.
type Workload struct {
	Containers []Container
	// Guaranteed pods stay so, and their limits move with their requests.
	Guaranteed bool
	Settings   settings.Settings
	Count      Count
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

// Advise sizes every container.
func (w Workload) Advise() Result {
	var r Result
	pod := w.pod()
	scale, why := pod.choose(w)
	var advised float64
	for _, c := range w.Containers {
		cpu := w.begin(c, settings.CPU, c.CPU)
		switch {
		case cpu.Reason != "":
		case c.Counted && w.Count.Follows() && scale == 0:
			cpu.Advised, cpu.Reason = c.Today[settings.CPU], why
		case c.Counted && w.Count.Follows():
			cpu.Advised, cpu.Reason = scale*cpuPeak(c.CPU, w.Count), why
		default:
			cpu.Advised, cpu.Reason = cpuPeak(c.CPU, w.Count), "sized for its peaks"
		}
		memory := w.begin(c, settings.Memory, c.Memory)
		if memory.Reason == "" {
			memory.Advised, memory.Reason = memoryPeak(c.Memory)
		}
		cpu, memory = w.settle(c, cpu), w.settle(c, memory)
		r.Advice = append(r.Advice, cpu, memory)
		if c.Counted && cpu.Advised > 0 {
			advised += cpu.Advised
		} else if c.Counted {
			advised += cpu.Today
		}
	}
	r.ReplicasToday, r.Replicas = pod.meanCount(w.Count, pod.today), pod.meanCount(w.Count, advised)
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

// settle puts floors, ceilings and rounding on what usage asks for.
func (w Workload) settle(c Container, a Advice) Advice {
	atLeast := func(least float64, why string) {
		if a.Advised < least {
			a.Advised, a.Reason = least, why
		}
	}
	atMost := func(most float64, why string) {
		if most > 0 && a.Advised > most {
			a.Advised, a.Reason = most, why
		}
	}
	if a.Resource == settings.Memory && c.Killed {
		// A pod shows its last kill for as long as it lives, which must not raise the request again each day.
		raised := afterAKill * a.Today
		if c.Answered {
			raised = a.Today
		}
		atLeast(max(raised, afterAKill*max(c.Limits[a.Resource], highest(c.Memory))), "it ran out of memory")
	}
	if a.Advised == 0 {
		return a
	}
	if a.Advised != a.Today {
		atLeast(smallest[a.Resource], "the least that any container gets")
	}
	if a.Resource == settings.CPU {
		atLeast(w.startUpFloor(c), "any less would starve its start-up")
	}
	if a.Advised != a.Today && a.Advised > worthAFall*a.Today && a.Advised < worthARise*a.Today {
		a.Advised, a.Reason = a.Today, "it fits"
	}
	if a.Advised != a.Today {
		a.Advised = roundUp(a.Resource, a.Advised)
	}
	atLeast(w.Settings.MinRequests[a.Resource], "min-requests")
	atMost(w.Settings.MaxRequests[a.Resource], "max-requests")
	atLeast(c.Least[a.Resource], "the least that a LimitRange allows")
	atMost(c.Most[a.Resource], "the most that a LimitRange allows")
	if limit := c.Limits[a.Resource]; limit > 0 && !w.Guaranteed {
		// Requests that all reached their limits would change the QoS class.
		atMost(max(a.Today, limit-unit(a.Resource)), fmt.Sprintf("%s, and its limit allows no more; raise that to %s", a.Reason, schedule.FormatRequest(a.Resource, a.Advised)))
	}
	return a
}

// startUpFloor is never above today's request. A request slows a start only on a full node, but a limit always does.
func (w Workload) startUpFloor(c Container) float64 {
	if w.Guaranteed {
		return min(c.Today[settings.CPU], c.StartUp)
	}
	return min(c.Today[settings.CPU], c.StartUp/2)
}

func unit(resource string) float64 {
	if resource == settings.CPU {
		return 0.001
	}
	return 1 << 20
}

func roundUp(resource string, amount float64) float64 {
	if resource == settings.CPU {
		return math.Ceil(1000*amount-1e-6) / 1000
	}
	return math.Ceil(amount/unit(resource)) * unit(resource)
}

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
