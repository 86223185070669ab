package load

import (
	"math"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"
)

func TestWavesRiseAtTheStartOfAPeriod(t *testing.T) {
	square, sine := Wave{Square, 10, 50, 300 * time.Second, 70}, Wave{Sine, 10, 50, 300 * time.Second, 70}
	rise := square.NextRise(time.Unix(1000, 0))
	if rise.Unix() != 1270 || square.Rate(rise) != 50 || square.Rate(rise.Add(-time.Second)) != 10 {
		t.Errorf("the square wave does not rise at %d", rise.Unix())
	}
	if got := sine.Rate(rise.Add(75 * time.Second)); math.Abs(got-50) > 1e-9 {
		t.Errorf("the sine's peak is %g", got)
	}
}

func TestSendDoesNotWaitForAnswers(t *testing.T) {
	const rate = 20
	var arrived atomic.Int32
	all := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if arrived.Add(1) == rate {
			close(all)
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		<-all
	}))
	defer server.Close()

	var got Second
	if err := Send(t.Context(), HTTP(server.URL, ""), Wave{Square, rate, rate, time.Minute, 0}, time.Second, func(s Second) { got = s }); err != nil {
		t.Fatal(err)
	}
	if len(got.Milliseconds) != rate-1 || got.Failed != 1 {
		t.Errorf("got %+v, want %d answers and a failure", got, rate-1)
	}
}

func TestSendRefusesUnboundedLoad(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") }))
	defer server.Close()
	for high, length := range map[float64]time.Duration{maxRate + 1: time.Second, math.NaN(): time.Second, 1: maxDuration + 1} {
		if Send(t.Context(), HTTP(server.URL, ""), Wave{Sine, 0, high, time.Minute, 0}, length, func(Second) {}) == nil {
			t.Errorf("%g a second for %s was not refused", high, length)
		}
	}
}
