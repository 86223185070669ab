// Package load works out the load behind measured usage: without start-up work, and without the
// part that each pod uses whatever the load. Scaling on either would feed on itself.
package load

import (
	"slices"
	"time"
)

// PodUsage is what a pod uses, or with Partial what some of its containers do.
type PodUsage struct {
	Total   float64
	Partial bool
}

// Timing says how old a pod must be for its usage to be load alone.
type Timing struct {
	// WarmUp is how long start-up work may last, and Scrape the time between samples.
	WarmUp, Scrape time.Duration
	// Span is the time that a reading is the mean of, where that is longer than Scrape.
	Span time.Duration
}

func (t Timing) span() time.Duration { return max(t.Span, t.Scrape) }

// shown is how much of a pod's arrival or departure its peers' samples are sure to show, from 0 to 1.
// Samples are up to a scrape and a half old, and a pod's times are cut to whole seconds.
func (t Timing) shown(at, change time.Time) float64 {
	return min(max(float64(at.Sub(change)-time.Second-t.Scrape*3/2)/float64(t.span()), 0), 1)
}

// Live is the usage of the serving pods.
type Live struct {
	Total, Pods float64
	// Lapsed counts those of Pods that have lost their readiness, and LapsedTotal is their usage.
	Lapsed, LapsedTotal float64
	// Arriving counts the serving pods that Pods leaves out, as their share may still be in their peers' usage.
	Arriving float64
	// Warm counts the pods that are past their start-up, and Missing those of them whose usage is not whole.
	Warm, Missing int
}

// Known is false when Total is partly a guess.
func (l Live) Known() bool { return l.Warm > 0 && l.Missing == 0 }

// Sum adds up usage that was read at a time. A pod that is still warming up takes its share of the
// traffic, so it counts for no more than its warm peers' mean, whatever else it is burning.
func Sum(at time.Time, pods Pods, usage map[string]PodUsage, timing Timing) Live {
	var live Live
	var young []Pod
	var unseen float64
	for _, pod := range pods {
		// The samples that are read must all come after the start-up, and after traffic arrived.
		if at.Sub(pod.Started) < max(timing.WarmUp, 2*timing.Scrape)+timing.Scrape+timing.span() || timing.shown(at, pod.servesSince()) < 1 {
			young = append(young, pod)
			continue
		}
		own, ok := usage[pod.Name]
		if !pod.Ready {
			// It takes no traffic, so its samples are not missed. Its node may be gone.
			if !ok {
				continue
			}
			live.Lapsed, live.LapsedTotal = live.Lapsed+1, live.LapsedTotal+own.Total
		}
		live.Warm++
		if ok {
			live.Total, live.Pods = live.Total+own.Total, live.Pods+1
		} else {
			unseen++
		}
		if !ok || own.Partial {
			live.Missing++
		}
	}
	if live.Pods == 0 {
		return live
	}
	mean := live.Total / live.Pods
	// A Ready pod with no samples takes traffic as its peers do. Each peer stands for only one, or a single busy
	// pod would add unseen ones without end.
	unseen = min(unseen, live.Pods)
	live.Total, live.Pods = live.Total+unseen*mean, live.Pods+unseen
	for _, pod := range young {
		// Until the peers' samples show the relief that this pod brought, its share is still in them.
		seen := timing.shown(at, pod.servesSince())
		share := seen * mean
		if own, ok := usage[pod.Name]; ok {
			share = min(share, own.Total)
		}
		live.Total, live.Pods, live.Arriving = live.Total+share, live.Pods+seen, live.Arriving+1-seen
	}
	return live
}

// undoubled leaves out what a second set of pods uses just by running. A router sizes each set for its share of the
// traffic, so the load is what a whole set would use if it were as busy as the busiest.
func (l Live) undoubled(at time.Time, pods Pods, usage map[string]PodUsage, timing Timing) Live {
	var whole, busiest float64
	for i, pod := range pods {
		if slices.IndexFunc(pods, func(p Pod) bool { return p.Template == pod.Template }) < i {
			continue
		}
		set := slices.DeleteFunc(slices.Clone(pods), func(p Pod) bool { return p.Template != pod.Template })
		if own := Sum(at, set, usage, timing); own.Pods > 0 {
			whole, busiest = max(whole, own.Pods), max(busiest, own.Total/own.Pods)
		}
	}
	if whole > 0 && whole < l.Pods {
		l.Total, l.Pods, l.Lapsed, l.LapsedTotal = min(l.Total, busiest*whole), whole, 0, 0
	}
	return l
}
