package integration

import (
	"maps"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

const (
	oneDay   = 24 * time.Hour
	mebibyte = 1 << 20
	// pastTheDelay is long enough for a count that was free to fall to have fallen, under brisk settings.
	pastTheDelay = 7 * time.Second
)

// threeDays is enough history for trust, sampled sparsely so that it is quick to write.
var threeDays = testbed.History{Span: 3 * oneDay, Every: 30 * time.Second}

// brisk opts in with delays of seconds, and then the key, value pairs.
func brisk(pairs ...string) map[string]string {
	settings := map[string]string{"enabled": "true", "scale-down-delay": "2s", "default-replicas": "1"}
	for i := 0; i < len(pairs); i += 2 {
		settings[pairs[i]] = pairs[i+1]
	}
	maps.DeleteFunc(settings, func(_, value string) bool { return value == "" })
	return settings
}

func steadyCPU(cores float64) testbed.Model { return testbed.Model{CPU: testbed.Flat(cores)} }

func setCPU(app *testbed.App, cores float64) {
	app.Change(func(m *testbed.Model) { m.CPU = testbed.Flat(cores) })
}

func withContainers(containers ...corev1.Container) func(*appsv1.Deployment) {
	return func(d *appsv1.Deployment) { d.Spec.Template.Spec.Containers = containers }
}

func wantNoEvent(t *testing.T, app *testbed.App, text string) {
	t.Helper()
	for _, event := range app.Events() {
		if strings.Contains(event.Reason+": "+event.Message, text) {
			t.Errorf("%s has an unwanted Event %s: %s", app.Name, event.Reason, event.Message)
		}
	}
}

// allStay checks that no count moves from what is wanted for a span.
func allStay(bed *testbed.Bed, span time.Duration, want map[*testbed.App]int32) {
	bed.Consistently(span, func() error {
		for app, count := range want {
			if err := app.Between(count, count)(); err != nil {
				return err
			}
		}
		return nil
	})
}

func named(name string) workload.Ref { return workload.Ref{Kind: workload.Deployment, Name: name} }
