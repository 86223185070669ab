package integration

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

func TestOutlookForecastsAWeekdayAndNamesWhatWouldBeClipped(t *testing.T) {
	// A node is every namespace's.
	bed := testbed.NewAlone(t)
	term := terminal{t, bed}
	bed.Apply(`
apiVersion: v1
kind: Node
metadata: {name: large, labels: {pool: shop}}
status: {allocatable: {cpu: "40", memory: 400Gi, pods: "110"}}
`).OK()
	defer bed.Kubectl("delete", "node", "large")
	bed.Kubectl("taint", "node", "large", "node.kubernetes.io/not-ready-")
	day := time.Now().UTC().AddDate(0, 0, 25)
	sale, busy := day.Format(time.DateOnly), day.Weekday()
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk(), Model: testbed.Model{CPU: func(at time.Time) float64 {
		if at = at.UTC(); at.Weekday() == busy && at.Hour() >= 10 && at.Hour() < 16 {
			return 8
		}
		return 1.2
	}}})
	web.Backfill(testbed.History{Span: 22 * oneDay, Every: 30 * time.Second})
	api := bed.Deploy(testbed.Spec{Name: "api", Settings: brisk("windows", sale+" 18:00 for 2h, at least 20")})
	bed.Plan().OK()
	startInstall(bed)
	bed.Prometheus.Inject(testbed.Down)

	term.run("outlook --core-hour-price 1 --at "+sale).says("the peak is 22 replicas", "It fits.", "web 12 12.0", "api 20 20.0", "TOTAL 22 22.0", "40.0 cores", "history of that weekday")
	term.run("outlook web --at " + day.AddDate(0, 0, 1).Format(time.DateOnly)).says("the peak is 2 replicas")
	term.run("show web --at", sale+" 12:00").says("12 replicas planned (Scheduled)", "Estimate:")

	term.run("outlook web --at "+sale, "--set", "windows="+sale+", x2").says("the peak is 24 replicas")
	term.run("outlook web --set targets=cpu=20%").says("web").omits("the peak is 2 replicas", "the peak is 12 replicas")
	term.run("outlook web --set tolerance=lots").ends(1, "--set tolerance")

	api.Set("windows", sale+" 18:00 for 2h, at least 90")
	term.run("outlook --at "+sale).says("It does NOT fit.", "only 38 of its 90 fit", "no room for more CPU")
	wantFindings(term, 2, "warning api room: 52 pods of the window")
	api.Set("max-replicas", "30")
	bed.Kubectl("create", "quota", "team", "--hard=requests.cpu=25").OK()
	term.await("outlook api --at "+sale, "maximum, quota", "it wants 90, and the maximum is 30", "quota team allows no more CPU")
	web.Edit(func(d *appsv1.Deployment) { d.Spec.Template.Spec.NodeSelector = map[string]string{"pool": "other"} })
	term.run("outlook web --at " + sale).says("only 0 of its 12 fit")

	bed.Kubectl("create", "role", "look", "--verb=get,list", "--resource=deployments,configmaps").OK()
	bed.Kubectl("create", "rolebinding", "look", "--role=look", "--user=tenant").OK()
	term.await("outlook web --as tenant", "It fits all that could be checked", "The nodes are not checked")
	term.run("outlook --at 2020-01-01").ends(1, "is over")
}
