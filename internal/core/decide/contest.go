package decide

import (
	"time"
)

const (
	// Two rounds may be a deploy and its rollback. The third is a controller.
	roundsToBackOff = 3
	contestOver     = 30 * time.Minute
	longestBackOff  = 10 * time.Minute
)

// A contest is a run of writes that something else keeps undoing. Each round costs the pods that it starts and kills.
type contest struct {
	// count is the last one seen or written, if begun, and undone is set once a rival has changed it.
	count         int32
	begun, undone bool
	rival         Writer
	// rounds counts the writes that answered this rival. The last was at lastRound, and wrote asked.
	rounds    int
	lastRound time.Time
	asked     int32
	// live is what usage needed before the rival's change. The pods that are left take a while to show that again.
	live int32
}

func (c contest) see(count, live int32, writer Writer) contest {
	if c.begun && count != c.count {
		if writer != c.rival {
			c = contest{rival: writer, live: c.live}
		}
		c.undone = !writer.byHand()
	}
	c.count, c.begun = count, true
	if !c.undone {
		c.live = live
	}
	return c
}

func (c contest) answer(now time.Time, count int32) contest {
	c.count = count
	if !c.undone {
		return c
	}
	if now.Sub(c.lastRound) > contestOver {
		c.rounds = 0
	}
	c.undone, c.rounds, c.lastRound, c.asked = false, c.rounds+1, now, count
	return c
}

// backsOff only ever puts off repeating a write. It ends by itself when the rival lets one stand.
func (c contest) backsOff(t *tick, count int32) bool {
	pinned := t.Pin > 0
	if !c.undone || c.rounds < roundsToBackOff || count > c.asked || pinned && count != c.asked {
		return false
	}
	wait := min(4*t.Interval<<min(c.rounds-roundsToBackOff, 10), longestBackOff)
	if pinned || (t.overloaded || c.live > t.found) && count > t.found {
		// Waiting for the next tick only keeps the two from trading writes as fast as they can.
		wait = t.Interval / 2
	}
	return t.now.Sub(c.lastRound) < wait
}

// Rival returns the writer that keeps undoing the count, and false if there is none.
func (s *State) Rival(now time.Time) (Writer, bool) {
	return s.contest.rival, s.contest.rounds >= roundsToBackOff && now.Sub(s.contest.lastRound) <= contestOver
}
