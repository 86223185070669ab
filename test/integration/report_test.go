package integration

import (
	"encoding/csv"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

// reported is what `report -o json` prints of one workload, or of all.
type reported struct {
	Name, Replaced, Advice                            string
	Hours, MissingHours, ObservedHours, UsedCoreHours float64
	ForecastError, ForecastCoverage                   float64
	OffHours                                          float64
	score.Comparison
	WouldHave score.Comparison
	Days      []score.Row
}

type statement struct {
	From, To time.Time
	Items    []reported
	Total    reported
}

func (s statement) of(app *testbed.App) reported {
	return s.Items[slices.IndexFunc(s.Items, func(r reported) bool { return r.Name == app.String() })]
}

// planSince runs the planner as it would have run every so often up to now.
func planSince(t *testing.T, bed *testbed.Bed, from time.Time, every time.Duration) {
	kube := kubeClientFor(bed, bed.KubeconfigOf("planner"))
	for at := from; at.Before(time.Now()); at = at.Add(every) {
		planThrough(t, bed, kube, at)
	}
}

func TestReportAgreesWithTheLoadThatWasServed(t *testing.T) {
	bed := testbed.New(t)
	term, now := terminal{t, bed}, time.Now()
	// 2 cores rose to 8 fourteen hours ago, and fell again two hours ago. The pods were 4 and 12 throughout.
	rise := now.Add(-14 * time.Hour).Truncate(5 * time.Minute)
	cores, ran := testbed.Square(2, 8, oneDay, rise), testbed.Square(4, 12, oneDay, rise.Add(-10*time.Minute))
	deploy := func(name string, h testbed.History, settings ...string) *testbed.App {
		app := bed.Deploy(testbed.Spec{Name: name, Replicas: 14, Settings: brisk(append(settings, "scale-down-delay", "")...), Model: testbed.Model{CPU: cores}})
		h.Span, h.Every = 4*oneDay, 30*time.Second
		app.Backfill(h)
		return app
	}
	following := func(at time.Time) int { return int(max(ran(at), ran(at.Add(-20*time.Minute)))) }
	web := deploy("web", testbed.History{Replicas: following})
	gappy := deploy("gap", testbed.History{Replicas: following, Missing: func(at time.Time) bool { return at.Sub(rise.Add(4*time.Hour)).Abs() < time.Hour }})
	watched := deploy("seen", testbed.History{Replicas: always(14)}, "mode", "observe")
	short := deploy("few", testbed.History{Replicas: always(6)})
	term.run("report").says("Nothing has been recorded yet", "no record yet")

	bed.Configure("prometheus: {scrapeInterval: 30s}")
	planSince(t, bed, now.Add(-20*time.Hour), time.Hour)
	bed.Prometheus.Inject(testbed.Down)
	got := fromJSON[statement](term.run("report --core-hour-price 0.5 -o json"))
	var reserved, used float64
	for at := got.From; at.Before(got.To); at = at.Add(time.Minute) {
		reserved, used = reserved+float64(following(at))/60, used+cores(at)/60
	}
	hours := got.To.Sub(got.From).Hours()
	for what, c := range map[string][3]float64{
		"the span": {hours, 19.5, 0.6}, "core-hours": {got.of(web).Tidetable.CoreHours, reserved, 1.5}, "used": {got.of(web).UsedCoreHours, used, 1.5},
		"the fixed count's": {got.of(web).Rival.CoreHours, 14 * hours, 1.5}, "money": {*got.of(web).SavedCost, (14*hours - reserved) / 2, 1},
		"served": {got.of(web).Tidetable.Served, 1, 0}, "error": {got.of(web).ForecastError, 0, 0.02}, "coverage": {got.of(web).ForecastCoverage, 1, 0.05},
		"missing": {got.of(gappy).MissingHours, 2, 0.2}, "minutes short": {got.of(short).Tidetable.MinutesShort, 720, 5},
		"observed": {got.of(watched).ObservedHours, hours, 0.1}, "would have": {got.of(watched).Tidetable.CoreHours, 12*12 + 3*(hours-12), 6},
		"the total": {got.Total.Rival.CoreHours, 14 * (3*hours - 2), 8}, "apart from it": {got.Total.WouldHave.Rival.CoreHours, 14 * hours, 2},
	} {
		if math.Abs(c[0]-c[1]) > c[2] {
			t.Errorf("%s: got %g, want %g ± %g", what, c[0], c[1], c[2])
		}
	}
	if got.Items[0].Name != short.String() {
		t.Errorf("%s comes first, and not the one that was short", got.Items[0].Name)
	}
	term.run("report").says("than a replay of what it replaced", "TOTAL", "would have", "few: The target leaves too little headroom", "Missing data", "gap:")
	term.run("report seen").says("Tidetable would have reserved", "remove mode=observe")
	bed.Kubectl("label", "deployment", "web", "gap", "team=shop").OK()
	bed.Kubectl("label", "namespace", bed.Namespace, "team=ops").OK()
	term.run("report --by label=team").says("TEAM RESERVED", "ops", "shop", "some observed", "Usage is unknown for")
	rows, err := csv.NewReader(strings.NewReader(term.run("report --by label=team --by month -o csv").Stdout)).ReadAll()
	bed.Must(err)
	var saved float64
	for _, row := range rows[1:] {
		if cell, _ := strconv.ParseFloat(row[slices.Index(rows[0], "savedCoreHours")], 64); row[0] == "shop" && row[1] >= got.From.Format("2006-01") {
			saved += cell
		}
	}
	if want := got.of(web).Saving.CoreHours + got.of(gappy).Saving.CoreHours; math.Abs(saved-want) > 0.01 {
		t.Errorf("the shop saved %g, and its rows are %q", want, rows)
	}
	term.run("report --by team").ends(1, "label=team")
	term.run("report --last 12h").ends(1, "write whole days")
	term.run("report --core-hour-price 0,03").ends(1, "decimal point")
	term.run("show web --at", rise.Add(time.Hour).UTC().Format(time.RFC3339)).says("had 12 pods", "filled up to 8.0", "the schedule had 12")

	// The record outlives the workload and its schedule.
	bed.Kubectl("delete", "configmap", store.Name(web.Ref)).OK()
	bed.Kubectl("delete", "deployment/web").OK()
	bed.Deploy(testbed.Spec{Name: "web", Settings: brisk()})
	if again := fromJSON[statement](term.run("report web -o json")).Total; again.Rival.CoreHours != got.of(web).Rival.CoreHours {
		t.Errorf("made again, it has %+v", again)
	}
	bed.Kubectl("patch", "configmap", store.LedgerName(gappy.Ref), "-p", `{"binaryData": {"ledger.json.gz": "AAAA"}}`).OK()
	term.run("report").ends(1, "unreadable", "TOTAL", "is malformed", "starts a new one")
}

func TestTheLedgerRemembersADeletedHPAAndWhyTheCountChanged(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk("min-replicas", "1"), Model: steadyCPU(0.3)})
	bed.Apply(hpaManifest(3, 20, 50)).OK()
	startInstall(bed)
	term.await("show web", "HPA web")
	bed.Kubectl("delete", "hpa", "web").OK()
	web.AwaitReplicas(1)
	web.Set("windows", "daily, at least 5")
	term.await("status", "web 5/5 Window")
	during := time.Now().Add(time.Second)
	bed.Plan().OK()
	if got := fromJSON[statement](term.run("report -o json")).of(web); got.Replaced != "its HPA" {
		t.Errorf("it replaced %s", got.Replaced)
	}
	ledger, err := store.GetLedger(t.Context(), kubeClientFor(bed, bed.Kubeconfig), web.Ref)
	bed.Must(err)
	if change, _ := ledger.ChangeAt(during); fmt.Sprintf("%d %d %s", change.From, change.Replicas, change.Reason) != "1 5 Window" || *ledger.Replaced.HPA.MinReplicas != 3 {
		t.Errorf("the ledger has %+v, and %+v", ledger.Changes, ledger.Replaced.HPA)
	}

	// A change of an hour ago is put before the real ones.
	ledger.Changes = slices.Insert(ledger.Changes, 0, score.Change{At: during.Add(-time.Hour), Reason: "LiveUsage", Replicas: 7, Live: 7, Planned: 4})
	ledger.Changes[1].From = 7
	_, err = ledger.Save(t.Context(), kubeClientFor(bed, bed.Kubeconfig), during)
	bed.Must(err)
	term.run("show web --at", during.Add(-time.Hour/2).UTC().Format(time.RFC3339)).says("had 7 replicas, since", "LiveUsage: live usage needs", "plan asked for 4", "5 Window")
}

func TestReportCountsThrottledAndRestartingPodsAsShort(t *testing.T) {
	bed := testbed.New(t)
	term, now := terminal{t, bed}, time.Now()
	limited := func(d *appsv1.Deployment) {
		d.Spec.Template.Spec.Containers[0].Resources.Limits = corev1.ResourceList{"cpu": resource.MustParse("1")}
	}
	throttled := bed.Deploy(testbed.Spec{Name: "throttled", Replicas: 2, Settings: brisk(), Model: steadyCPU(2), Edit: limited})
	throttled.Backfill(testbed.History{Span: 5 * time.Hour, Every: 30 * time.Second, Replicas: always(2)})
	// For half an hour its load doubles, and a pod is replaced each minute.
	began := now.Add(-2 * time.Hour).Truncate(time.Minute)
	incident := func(at time.Time) bool { return !at.Before(began) && at.Before(began.Add(30*time.Minute)) }
	restarting := bed.Deploy(testbed.Spec{Name: "restarting", Replicas: 4, Settings: brisk(), Model: testbed.Model{CPU: func(at time.Time) float64 {
		return map[bool]float64{false: 3, true: 6}[incident(at)]
	}}})
	restarting.Backfill(testbed.History{Span: 5 * time.Hour, Every: 30 * time.Second, Replicas: func(at time.Time) int {
		return map[bool]int{false: 4, true: 5}[incident(at) && at.Minute()%3 != 0]
	}})
	bed.Configure("prometheus: {scrapeInterval: 30s}")
	planSince(t, bed, now.Add(-4*time.Hour), time.Hour)
	got := fromJSON[statement](term.run("report -o json"))
	if served := got.of(throttled).Tidetable.Served; served > 0.7 {
		t.Errorf("at its limit, it served %g", served)
	}
	if r := got.of(restarting); r.Tidetable.MinutesShort < 25 || r.MissingHours > 0.1 {
		t.Errorf("it was short for %g minutes, and %g hours are unknown", r.Tidetable.MinutesShort, r.MissingHours)
	}
}

func TestReportCreditsNoTimeInWhichTidetableWasNotInCharge(t *testing.T) {
	for name, flags := range map[string][]string{"no applier has run": {"--install-namespace"}, "it has just opted in again": nil} {
		t.Run(name, func(t *testing.T) {
			bed := testbed.New(t)
			term := terminal{t, bed}
			web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 8, Settings: brisk(), Model: steadyCPU(1)})
			web.Backfill(testbed.History{Span: 5 * time.Hour, Every: 30 * time.Second})
			bed.Configure("prometheus: {scrapeInterval: 30s}")
			planSince(t, bed, time.Now().Add(-3*time.Hour), oneDay)
			if flags == nil {
				bed.StartApplier()
				bed.Kubectl("wait", "configmap/tidetable-web", `--for=jsonpath={.data.status\.json}`).OK()
			} else {
				flags = append(flags, bed.Namespace)
			}
			bed.Plan(flags...).OK()
			if got := fromJSON[statement](term.run("report -o json")).Total; got.OffHours < 2.8 || got.Saving.CoreHours > 0.1 {
				t.Errorf("it is credited with %+v", got)
			}
			term.run("report").says("not in charge")
		})
	}
}
