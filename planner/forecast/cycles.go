package forecast

import (
	"math"
	"slices"
	"time"
)

const (
	dailyStep = 5 * time.Minute
	// searchSlots bounds the search for a cycle.
	searchSlots = 2048
	// longestShort is the longest cycle sought within the day. Half a day is left to the daily profiles.
	longestShort = 11 * time.Hour

	// A faint cycle is offered to validation. A clear one, if it swings enough to change a replica
	// count, sets the step, and carries the forecast until there are days of history.
	faintCycle = 0.1
	clearCycle = 0.6
	minSwing   = 0.1
)

// AutoStep returns the slot length that the load calls for: 5 minutes, or the samples' spacing if
// that is longer, unless a short cycle needs less. For a cycle of up to 10 minutes it may be less
// than the spacing, which says that finer samples are worth fetching.
func AutoStep(history []Sample, opts Options) time.Duration {
	if len(history) < 2 || !sorted(history) {
		return dailyStep
	}
	spacing := spacingOf(history)
	return stepFor(shortCycle(history, spacing, opts), spacing)
}

func stepFor(short repetition, spacing time.Duration) time.Duration {
	switch {
	case !short.strong() || short.period > 30*time.Minute:
		return max(dailyStep, spacing)
	// Steps of seconds give up the daily cycle, so the short one has to be most of the load's variation.
	case short.period > 10*time.Minute || short.share < 0.5 || spacing > time.Minute:
		return max(time.Minute, spacing)
	case short.period >= 4*time.Minute:
		return 5 * time.Second
	case short.period >= 100*time.Second:
		return 2 * time.Second
	}
	return time.Second
}

func (r repetition) strong() bool { return r.clarity >= clearCycle && r.swing >= minSwing }

// spacingOf returns the usual time between the latest samples, without jitter.
func spacingOf(history []Sample) time.Duration {
	history = history[max(0, len(history)-512):]
	var gaps []float64
	for i := 1; i < len(history); i++ {
		if gap := history[i].Time.Sub(history[i-1].Time); gap > 0 {
			gaps = append(gaps, float64(gap))
		}
	}
	if len(gaps) == 0 {
		return time.Second
	}
	spacing := time.Duration(quantile(gaps, 0.49))
	for _, unit := range []time.Duration{time.Hour, 5 * time.Minute, time.Minute, 5 * time.Second} {
		if round := spacing.Round(unit); (round - spacing).Abs() <= spacing/20 {
			return round
		}
	}
	return max(time.Second, spacing.Round(time.Second))
}

// shortCycle returns the cycle within the day: the shortest that was asked for, or else one found.
func shortCycle(history []Sample, spacing time.Duration, opts Options) repetition {
	if len(opts.Seasonalities) > 0 {
		return repetition{period: slices.Min(opts.Seasonalities), clarity: 1, share: 1, swing: 1}
	}
	s := newSeries(history, spacing, searchSlots, opts.Ignore)
	found := findRepetition(s, longestShort)
	span := history[len(history)-1].Time.Sub(history[0].Time)
	if span < 2*day {
		// The cycle may have begun only lately. Chance repeats more easily in a short window.
		for n := s.len() * 2 / 3; n >= 48 && !found.strong(); n = n * 2 / 3 {
			if late := findRepetition(s.from(s.len()-n), longestShort); late.strong() && late.clarity > 0.85 {
				found = late
			}
		}
		// What came before it biases the period.
		if found.strong() {
			if again := findRepetition(sinceOnset(s, float64(found.period)/float64(spacing)), longestShort); again.clarity > found.clarity {
				found = again
			}
		}
	}
	if coarse := time.Minute; spacing < coarse && !found.strong() && span > searchSlots*spacing {
		if slow := findRepetition(newSeries(history, coarse, searchSlots, opts.Ignore), longestShort); slow.clarity > found.clarity {
			found = slow
		}
	}
	if found.clarity < faintCycle {
		return repetition{}
	}
	return found
}

// cycles are the periods that a forecast is built on.
type cycles struct {
	// main is the cycle whose earlier rounds are averaged: a day, unless the load says otherwise.
	main   time.Duration
	weekly bool
	// others are shorter cycles that ride on the main one, and longer ones that rival it.
	others []time.Duration
	// evident is a short cycle that is beyond doubt, or zero.
	evident time.Duration
}

func chooseCycles(s series, short repetition, history []Sample, opts Options) cycles {
	span := time.Duration(s.len()) * s.step
	if len(opts.Seasonalities) > 0 {
		return givenCycles(opts.Seasonalities, s.step, span)
	}
	resolved := short.period >= 2*s.step
	if resolved && short.strong() && (span < 2*day || s.step < time.Minute) {
		return cycles{main: short.period}
	}
	c := cycles{main: day, weekly: true}
	if resolved {
		c.others = append(c.others, short.period)
		if short.strong() {
			c.evident = short.period
		}
	}
	// Sums of slots blur a short cycle into a false long one, so its multiples are passed over.
	other := findOffDay(newSeries(history, max(s.step, 30*time.Minute), searchSlots, opts.Ignore), 6*day)
	if other.clarity >= clearCycle && other.period >= 2*s.step && (!resolved || other.period%short.period != 0) {
		c.others = append(c.others, other.period)
	}
	return c
}

// givenCycles makes the day the main cycle if it or the week is given. Otherwise, or while the
// history is too short for it, that is the longest period that has repeated enough.
func givenCycles(periods []time.Duration, step, span time.Duration) cycles {
	c := cycles{weekly: slices.Contains(periods, week)}
	daily := c.weekly || slices.Contains(periods, day)
	for _, period := range slices.Compact(slices.Sorted(slices.Values(periods))) {
		if period >= 2*step && period != day && period != week {
			c.others = append(c.others, period)
		}
	}
	if len(c.others) == 0 || daily && (span >= 2*day || c.others[0] > day) {
		c.main = day
		return c
	}
	main := 0
	for i, period := range c.others {
		if period <= span/minCycles {
			main = i
		}
	}
	c.main, c.weekly = c.others[main], false
	c.others = slices.Delete(c.others, main, main+1)
	return c
}

// needed returns the history that it takes to learn the main cycle and to check it once.
func (c cycles) needed() time.Duration {
	if c.main >= day {
		return 2 * c.main
	}
	return minCycles * c.main
}

// sinceOnset drops the history from before the load took up its present cycle, such as the idle
// time before a test. It compares each round with the latest ones, going back until two in a row differ.
func sinceOnset(s series, period float64) series {
	const kept = 48
	s = s.from(max(0, s.len()-int(kept*period)))
	n, width := s.len(), int(period)
	if n < minCycles*width {
		return s
	}
	reversed := slices.Clone(s.mean)
	slices.Reverse(reversed)
	latest := reversed[:min(n, int(minCycles*period))]
	expected := everyCycle(period, len(latest), max(n, len(latest)+1)).profile(latest, len(latest), minCycles, median)
	level := mean(latest)
	var swing float64
	for _, v := range knownOf(latest) {
		swing += math.Abs(v-level) / float64(len(latest))
	}
	// The onset is where the running sum of how much better than a flat line the cycle fits is highest.
	var gain, best float64
	onset := len(latest)
	for i := len(latest); i < n; i++ {
		if miss := math.Abs(reversed[i] - expected[i]); known(miss) {
			gain += 0.75*swing - miss
		}
		if gain >= best {
			best, onset = gain, i+1
		}
	}
	// Missed samples must not leave less than a forecast needs.
	for missed := len(latest) - len(knownOf(reversed[:onset])); missed > 0 && onset < n; onset++ {
		if known(reversed[onset]) {
			missed--
		}
	}
	return s.from(n - onset)
}
