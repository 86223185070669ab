package settings

import (
	"strings"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings/calendar"
)

// DefaultPlannerPeriod is the chart's, and stands in where an install's is unknown.
const DefaultPlannerPeriod = 15 * time.Minute

// A Period says when a workload is replanned. The zero Period means at every run of the planner.
type Period struct {
	every time.Duration
	cron  *calendar.Cron
}

// Due reports whether a workload that was last planned then is to be planned now.
func (p Period) Due(last, now time.Time) bool {
	if p.cron != nil {
		return !p.cron.Next(last).After(now)
	}
	// Runs start a little early or late, and one that is seconds short must not wait for the next.
	return now.Sub(last) >= p.every-min(p.every/2, 5*time.Minute)
}

func (p Period) shortest() time.Duration {
	if p.cron != nil {
		return p.cron.Shortest()
	}
	return p.every
}

func parsePeriod(text string, zone *time.Location) (p Period, err error) {
	text = strings.TrimPrefix(text, "@every ")
	if len(strings.Fields(text)) > 2 || strings.ContainsAny(text, "@=*") {
		p.cron, err = calendar.ParseCron(text, zone)
	} else {
		p.every, err = parseBetween(text, time.Second, 31*calendar.Day)
	}
	return p, err
}
