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
	progress := backtestProgress(&out, func() time.Time { return now }, "web")
	for done := 1; done <= 10; done++ {
		now = now.Add(time.Second)
		progress(done, 10)
	}
	if got, want := strings.Split(out.String(), "\n"), []string{"replaying web: 30%", "replaying web: 60%", "replaying web: 90%", ""}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
