// Package load sends requests at a rate that follows a wave, whether or not earlier ones have been answered.
package load

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"sync"
	"time"
)

// With these, at most 5,000 HTTP requests are in flight, and a forgotten generator stops.
const (
	maxRate     = 500
	maxDuration = 3 * time.Hour
	// Timeout is when a request counts as failed.
	Timeout = 10 * time.Second
)

// A Shape is the form of a wave.
type Shape string

// Each is above its middle in the first half of a period.
const (
	Sine   Shape = "sine"
	Square Shape = "square"
)

// A Wave is a rate in requests a second. Whoever knows the time knows the load.
type Wave struct {
	Shape     Shape
	Low, High float64
	Period    time.Duration
	// Origin is the start of some period that is past, in Unix seconds.
	Origin int64
}

// Rate returns the rate at a time.
func (w Wave) Rate(t time.Time) float64 {
	phase := w.intoPeriod(t).Seconds() / w.Period.Seconds()
	switch {
	case w.Shape == Sine:
		return w.Low + (w.High-w.Low)*(1+math.Sin(2*math.Pi*phase))/2
	case phase < 0.5:
		return w.High
	}
	return w.Low
}

// NextRise returns the start of the next period.
func (w Wave) NextRise(t time.Time) time.Time { return t.Add(w.Period - w.intoPeriod(t)) }

func (w Wave) intoPeriod(t time.Time) time.Duration { return t.Sub(time.Unix(w.Origin, 0)) % w.Period }

func (w Wave) check(length time.Duration) error {
	switch {
	case w.Shape != Sine && w.Shape != Square:
		return fmt.Errorf("no shape is called %q; use %s or %s", w.Shape, Sine, Square)
	case !(w.Low >= 0 && w.Low <= w.High && w.High <= maxRate):
		return fmt.Errorf("the rates must rise from low to high within 0 to %d a second", maxRate)
	case w.Period < time.Second || length < time.Second || length > maxDuration:
		return fmt.Errorf("the period must be at least 1s, and the duration from 1s to %s", maxDuration)
	}
	return nil
}

// A Second is what became of the requests that were due in it.
type Second struct {
	Start time.Time `json:"start"`
	// Milliseconds holds each answered request's latency, counted from when it was due.
	Milliseconds []float64 `json:"ms"`
	Failed       int       `json:"failed"`
}

// Count returns how many requests were answered, and how many failed.
func Count(seconds []Second) (answered, failed int) {
	for _, second := range seconds {
		answered, failed = answered+len(second.Milliseconds), failed+second.Failed
	}
	return answered, failed
}

// A Request is made once for each that is due, and reports whether it succeeded. It must end by itself.
type Request func() bool

// HTTP returns a GET of a URL or, with a body, a POST of that JSON.
func HTTP(url, body string) Request {
	// A Service spreads connections, so each request needs its own to reach new pods.
	client := &http.Client{Timeout: Timeout, Transport: &http.Transport{DisableKeepAlives: true}}
	return func() bool {
		if body == "" {
			return succeeds(client.Get(url))
		}
		return succeeds(client.Post(url, "application/json", strings.NewReader(body)))
	}
}

// Send makes requests for a length of time, and reports each second once all of its own have ended.
// It makes one call of report at a time, and not always in order.
func Send(ctx context.Context, request Request, w Wave, length time.Duration, report func(Second)) error {
	if err := w.check(length); err != nil {
		return err
	}
	var (
		seconds   sync.WaitGroup
		reporting sync.Mutex
		owed      float64
	)
	defer seconds.Wait()
	first := time.Now().Truncate(time.Second).Add(time.Second)
	for start := first; start.Sub(first) < length; start = start.Add(time.Second) {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Until(start)):
		}
		owed += w.Rate(start.Add(time.Second / 2))
		count := int(owed)
		owed -= float64(count)
		seconds.Go(func() {
			second := sendSecond(request, start, count)
			reporting.Lock()
			defer reporting.Unlock()
			report(second)
		})
	}
	return nil
}

func sendSecond(request Request, start time.Time, count int) Second {
	second := Second{Start: start.UTC()}
	var (
		requests sync.WaitGroup
		mu       sync.Mutex
	)
	for i := range count {
		due := start.Add(time.Second * time.Duration(i) / time.Duration(count))
		time.Sleep(time.Until(due))
		requests.Go(func() {
			ok, latency := request(), time.Since(due)
			mu.Lock()
			defer mu.Unlock()
			if ok {
				second.Milliseconds = append(second.Milliseconds, float64(latency.Microseconds())/1000)
			} else {
				second.Failed++
			}
		})
	}
	requests.Wait()
	return second
}

func succeeds(response *http.Response, err error) bool {
	if err != nil {
		return false
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err == nil && response.StatusCode == http.StatusOK
}
