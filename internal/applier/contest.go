package applier

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tidetable/tidetable/internal/workload"
)

const (
	// Two rounds may be a deploy and its rollback. The third is a controller.
	roundsToBackOff = 3
	contestOver     = 30 * time.Minute
	longestBackOff  = 10 * time.Minute
)

// A contest is a run of writes that something else keeps undoing. Each round costs the pods that it starts and kills.
type contest struct {
	// count is the last one seen or written, and undone is set once a rival has changed it.
	count  int32
	undone bool
	rival  workload.Writer
	// rounds counts the writes that answered this rival, of which the last was at lastRound.
	rounds           int
	lastRound, until time.Time
}

func (c *contest) see(count int32, managers []metav1.ManagedFieldsEntry) {
	if c.count != 0 && count != c.count {
		if writer := workload.LastWriter(managers); writer.Manager != Component {
			if writer != c.rival {
				*c = contest{rival: writer}
			}
			c.undone = true
		}
	}
	c.count = count
}

func (c *contest) wrote(now time.Time, count int32, interval time.Duration) {
	if c.count = count; !c.undone {
		return
	}
	if now.Sub(c.lastRound) > contestOver {
		c.rounds = 0
	}
	c.undone, c.rounds, c.lastRound = false, c.rounds+1, now
	if c.rounds >= roundsToBackOff {
		c.until = now.Add(min(4*interval<<min(c.rounds-roundsToBackOff, 10), longestBackOff))
	}
}

// backingOff ends by itself when the rival lets a write stand.
func (c *contest) backingOff(now time.Time) bool { return c.undone && now.Before(c.until) }

func (c *contest) raging(now time.Time) bool {
	return c.rounds >= roundsToBackOff && now.Sub(c.lastRound) <= contestOver
}
