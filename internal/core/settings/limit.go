package settings

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// A Limit bounds the change of the count within a period, by pods or by a share, whichever allows more.
// The zero Limit allows none.
type Limit struct {
	Pods   int32
	Share  float64
	Period time.Duration
}

// Allowance returns how far a count may move in one period.
func (l Limit) Allowance(from int32) int32 {
	return max(l.Pods, int32(min(math.Ceil(l.Share*float64(from)-1e-9), MaxCount)))
}

func parseLimit(text string) (Limit, error) {
	amounts, period, ok := strings.Cut(text, "/")
	if !ok {
		return Limit{}, fmt.Errorf("%q has no period; write such as 4/1m, 10%%/1m or 4,100%%/15s", text)
	}
	var limit Limit
	var err error
	if limit.Period, err = parseBetween(strings.TrimSpace(period), time.Second, time.Hour); err != nil {
		return Limit{}, err
	}
	for amount := range strings.SplitSeq(amounts, ",") {
		if amount = strings.TrimSpace(amount); strings.HasSuffix(amount, "%") {
			limit.Share, err = parsePercent(amount, 1, 10_000)
		} else {
			limit.Pods, err = ParseCount(amount)
		}
		if err != nil {
			return Limit{}, err
		}
	}
	return limit, nil
}
