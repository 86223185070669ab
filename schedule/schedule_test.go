package schedule

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

var start = time.Date(2026, time.March, 29, 0, 0, 0, 0, time.UTC)

func example() *Schedule {
	return &Schedule{
		Revision: 7, PlannedAt: start, TimeZone: "Europe/Berlin", Trusted: true, Why: "the upper bound held",
		TimeToStart: Duration{90 * time.Second}, Start: start, Step: Duration{30 * time.Minute},
		Replicas: []int32{2, 2, 9, 4}, Drivers: []int{0, 0, 1, 0},
		Targets: []Target{
			{Name: "cpu", Amount: 0.35, Request: 0.5, Model: "blend", Cycles: []Duration{{24 * time.Hour}}, WAPE: 0.051, MAPE: 0.08, Coverage: 0.96, Expected: []float64{1.23456}},
			{Name: "memory", Amount: 350 << 20, Request: 500 << 20, FixedPart: 100 << 20},
		},
	}
}

func TestTextFollowsTheClockChange(t *testing.T) {
	want := `Revision: 7, planned Sun 29 Mar 2026 01:00 CET
Trusted:  yes: the upper bound held
Target:   cpu at 350m of 500m a replica; model blend; cycles 24h; error
          5.1% WAPE, 8.0% MAPE; upper bound held 96%
Target:   memory at 350Mi of 500Mi a replica, 100Mi of it fixed
Learnt:   pods take 1m30s to start and serve, so each rise begins that
          early

FROM (Europe/Berlin)   REPLICAS  FOR
Sun 29 Mar 01:00 CET          2  cpu
Sun 29 Mar 03:00 CEST         9  memory
Sun 29 Mar 03:30 CEST         4  cpu
Sun 29 Mar 04:00 CEST      ends
`
	if got := example().Text(); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestPeak(t *testing.T) {
	for _, c := range []struct {
		from, to time.Duration
		want     int32
	}{
		{0, time.Hour - 1, 2}, {0, time.Hour, 9}, {-time.Hour, 0, 2}, {90 * time.Minute, 9 * time.Hour, 4},
		{-time.Hour, -1, 0}, {2 * time.Hour, 3 * time.Hour, 0},
	} {
		if got, ok := example().Peak(start.Add(c.from), start.Add(c.to)); got != c.want || ok != (c.want > 0) {
			t.Errorf("%s to %s: got %d, %t", c.from, c.to, got, ok)
		}
	}
}

func TestParseSaysWhatIsWrong(t *testing.T) {
	const slots = `{"format":1,"start":"2026-01-01T00:00:00Z",`
	for text, want := range map[string]string{
		`replicas: 3`:                          "not a schedule in JSON",
		`{}`:                                   `no "format"`,
		`{"format":1,"trusted":true}`:          "no slots",
		slots + `"replicas":[1]}`:              "step of 0s",
		slots + `"step":"5m","replicas":[-1]}`: "negative",
		slots + `"step":"5m","replicas":[1],"drivers":[0]}`: "names no target",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	if _, err := Parse([]byte(`{"format":2,"replicas":"of another type"}`)); !errors.Is(err, ErrNewerFormat) {
		t.Errorf("a newer format gave %v", err)
	}
}

func FuzzParse(f *testing.F) {
	seed, err := example().Marshal()
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := Parse(data)
		if err != nil {
			return
		}
		s.Peak(start, start.Add(time.Hour))
		s.Peak(s.Start, s.End())
		if s.Text() == "" {
			t.Fatal("no text")
		}
		// A time at the edge of the calendar may have no form in UTC.
		first, err := s.Marshal()
		if err != nil {
			return
		}
		again, err := Parse(first)
		if err != nil {
			t.Fatalf("cannot read %s: %v", first, err)
		}
		if second, _ := again.Marshal(); !bytes.Equal(first, second) {
			t.Fatalf("%s became %s", first, second)
		}
	})
}
