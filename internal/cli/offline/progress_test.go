package offline

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestBacktestProgressShowsEveryFewSeconds(t *testing.T) {
	var out strings.Builder
	var now time.Time
	progress := newProgress(&out, func() time.Time { return now }, "web", 1).of(0)
	for done := 1; done <= 10; done++ {
		now = now.Add(time.Second)
		progress(done, 10)
	}
	if got, want := strings.Split(out.String(), "\n"), []string{"replaying web: 30%, about 7s left", "replaying web: 60%, about 4s left", "replaying web: 90%, about 1s left", ""}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
