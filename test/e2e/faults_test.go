//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/test/internal/load"
	"github.com/tidetable/tidetable/test/internal/realcluster"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

// restartCommand is for the shell, and differs from one kind of cluster to the next.
var restartCommand = os.Getenv("RESTART_API_SERVER")

// A drill is an install under load that faults are done to, one after another.
type drill struct {
	*realcluster.Cluster
	t    *testing.T
	wave load.Wave
	web  *realcluster.Watch
}

// A fault is made in a trough, lasts through the next peak, and is then mended.
type fault struct {
	name         string
	inject, mend func()
	// late is how long after the rise the pods may take to be Ready. Without it they must be there before.
	late time.Duration
}

func TestFaults(t *testing.T) {
	// A restart of the API server would fail the other lane's commands.
	if restartCommand == "" {
		waves.join(t)
	}
	c := realcluster.Connect(t)
	d := &drill{Cluster: c, t: t, wave: squareWave(180*time.Second, 44)}
	d.proxy()
	c.Install(fmt.Sprint("defaultReplicas=", defaultReplicas), "trainEvaluatePeriod=1m", "defaults.scale-down-delay=10s",
		"prometheus.url=http://prometheus."+c.Apps+".svc:8080")
	for _, app := range []realcluster.App{webServer, idleServer("pinned"), idleServer("deployed")} {
		c.Deploy(app)
	}
	// A short cycle and horizon keep this test to under an hour.
	optIn(c, "web", "tidetable.io/seasonalities=180s", "tidetable.io/horizon=7m")
	optIn(c, "pinned")
	pin(c, "pinned", 2)
	d.web = c.Watch("web", d.wave)
	pinned := c.Watch("pinned", load.Wave{})
	c.Await("the pods", 2*time.Minute, func() bool { return d.web.Now().Ready == defaultReplicas && pinned.Now().Replicas == 2 })
	c.Kubectl("annotate", "deployment/deployed", "tidetable.io/mode=observe", "tidetable.io/enabled=true")

	began := time.Now()
	requests := c.StartLoad("web", d.wave, 2*time.Hour)
	c.Await("a trusted schedule", 10*d.wave.Period, func() bool { return d.web.Now().Trusted() })

	// An applier that loses its lease is replaced in about 17 s, and a pod takes about 8 s to be Ready.
	const takeover = 30 * time.Second
	for _, f := range []fault{
		{name: "the leader is killed just before a rise", inject: d.killLeader, late: takeover},
		{name: "the webhook is down, and comes back with a new certificate", inject: d.stopWebhook, mend: d.rotateCertificate},
		{name: "Prometheus is down", inject: func() { c.Kubectl("scale", "deployment/prometheus", "--replicas=0") },
			mend: func() { c.Kubectl("scale", "deployment/prometheus", "--replicas=1") }},
		{name: "Prometheus is slow, and the planner is killed mid-run", inject: d.killPlanner, mend: func() { d.proxy() }},
		{name: "Prometheus is back empty", inject: func() { d.proxy("-empty") }, mend: func() { d.proxy() }},
		{name: "the schedule is deleted", inject: func() { c.Kubectl("delete", "configmap/tidetable-web", "configmap/tidetable-pinned") }},
		{name: "the schedule is edited to nonsense", inject: d.spoilSchedule},
		{name: "helm upgrade", inject: d.upgrade},
	} {
		d.survive(f)
	}
	if restartCommand == "" {
		note("LEFT OUT the API server's restart: RESTART_API_SERVER does not say how")
	} else {
		d.survive(fault{name: "the API server is restarted", inject: d.restartAPIServer, late: takeover})
	}
	d.outlastSchedule()

	for _, s := range pinned.Between(began, time.Now()) {
		if s.Replicas != 2 {
			t.Fatalf("at %s the pin was lost: %d replicas", s.At.UTC().Format(time.TimeOnly), s.Replicas)
		}
	}
	c.Await("a trough", 3*d.wave.Period, inTrough(d.web))
	uninstall(c)
	if web, pinned := d.web.Now().Replicas, pinned.Now().Replicas; web != defaultReplicas || pinned != defaultReplicas {
		t.Errorf("the uninstall left web with %d replicas and pinned with %d, want %d each", web, pinned, defaultReplicas)
	}
	checkRequests(t, requests, began, time.Now())
}

func (d *drill) survive(f fault) {
	// Reaching the trough's count on a trusted schedule also shows that the last fault is over.
	d.Await("a trough before: "+f.name, 4*d.wave.Period, func() bool {
		return inTrough(d.web)() && d.web.Now().Trusted() && time.Until(d.wave.NextRise(time.Now())) > 30*time.Second
	})
	rise := d.wave.NextRise(time.Now())
	note("FAULT " + f.name)
	f.inject()
	d.Kubectl("rollout", "restart", "deployment/deployed")
	d.checkPeak(f.name, rise, f.late)
	d.Kubectl("rollout", "status", "deployment/deployed", "--timeout=10s")
	if f.mend != nil {
		f.mend()
	}
}

// checkPeak fails unless the load has its pods from some time after a rise until the fall.
func (d *drill) checkPeak(name string, rise time.Time, late time.Duration) {
	peak := d.web.Between(rise, rise.Add(d.wave.Period/2))
	var short time.Duration
	for i, s := range peak {
		if s.Ready < neededAtPeak {
			short = s.At.Sub(rise).Round(time.Second) + time.Second
		}
		if i > 0 && s.Replicas < min(neededAtPeak, peak[i-1].Replicas) {
			d.t.Errorf("%s: web was scaled down to %d in the peak", name, s.Replicas)
		}
	}
	replicas, ready := realcluster.Fewest(peak)
	note(fmt.Sprintf("RESULT %s: in the peak, at least %d replicas and %d Ready; short of %d for %s", name, replicas, ready, neededAtPeak, short))
	if short > late {
		d.t.Errorf("%s: web was short of pods until %s after the rise, want at most %s", name, short, late)
	}
}

func (d *drill) system(args ...string) string {
	d.t.Helper()
	return d.Run("kubectl", d.System, args...).OK().Stdout
}

// proxy sets how the stand-in for Prometheus behaves.
func (d *drill) proxy(flags ...string) { d.Deploy(realcluster.PrometheusProxy(flags...)) }

func (d *drill) crash(pod, container string) {
	d.system("debug", pod, "--target="+container, "--profile=restricted", "--image="+*realcluster.AppImage,
		"--image-pull-policy=IfNotPresent", "--arguments-only", "--", "crash")
	d.Await(pod+" to crash", time.Minute, func() bool {
		return d.system("get", "pod", pod, "-o", "jsonpath={.status.containerStatuses[0]..terminated.exitCode}") != ""
	})
	note(pod + " has crashed")
}

func (d *drill) killLeader() {
	holder := d.system("get", "lease", "tidetable-applier", "-o", "jsonpath={.spec.holderIdentity}")
	pod, _, _ := strings.Cut(holder, "_")
	due := d.wave.NextRise(time.Now()).Add(-d.web.Now().Plan.TimeToStart.Duration)
	time.Sleep(time.Until(due.Add(-12 * time.Second)))
	d.crash(pod, "applier")
}

func (d *drill) killPlanner() {
	d.proxy("-delay=2m")
	var pod string
	d.Await("the planner to run", 2*time.Minute, func() bool {
		pod = d.system("get", "pods", "--selector=app.kubernetes.io/component=planner", "--field-selector=status.phase=Running",
			"-o", "jsonpath={.items[*].metadata.name}")
		return pod != ""
	})
	d.crash(pod, "planner")
}

func (d *drill) stopWebhook() {
	d.system("scale", "deployment/"+d.Release+"-webhook", "--replicas=0")
	d.system("wait", "pods", "--selector=app.kubernetes.io/component=webhook", "--for=delete", "--timeout=1m")
}

func (d *drill) rotateCertificate() {
	d.system("scale", "deployment/"+d.Release+"-webhook", "--replicas=2")
	d.system("rollout", "status", "deployment/"+d.Release+"-webhook", "--timeout=2m")
	authority := func() string {
		return d.system("get", "secret", d.Release+"-webhook", "-o", `jsonpath={.data.ca\.crt}`)
	}
	old := authority()
	d.system("patch", "secret", d.Release+"-webhook", "--type=merge", "-p", `{"data":null}`)
	d.Await("a new certificate", time.Minute, func() bool { return authority() != "" && authority() != old })
	d.Await("the webhook to stamp again", time.Minute, func() bool {
		return d.Kubectl("annotate", "deployment/deployed", "tidetable.io/mode-", "--dry-run=server", "-o", "jsonpath={.spec.replicas}") == fmt.Sprint(defaultReplicas)
	})
	note("the webhook stamps with its new certificate")
}

// spoilSchedule waits until the rise is near, as the planner's next run mends the damage.
func (d *drill) spoilSchedule() {
	time.Sleep(time.Until(d.wave.NextRise(time.Now()).Add(-35 * time.Second)))
	d.Kubectl("patch", "configmap", "tidetable-web", "--type=merge", "-p", `{"data":{"schedule.json":"{\"replicas\": [1, -"}}`)
}

func (d *drill) upgrade() {
	d.Run("helm", d.System, "upgrade", d.Release, testbed.Path("manifests/chart"), "--reuse-values", "--wait",
		"--set", "podAnnotations.upgraded=yes").OK()
	note("every pod of Tidetable is replaced")
}

func (d *drill) restartAPIServer() {
	testbed.Run(d.t, exec.Command("sh", "-c", restartCommand)).OK()
	d.Await("the API server", 3*time.Minute, func() bool { return d.Run("kubectl", d.Apps, "get", "--raw=/readyz").Code == 0 })
	note("the API server is back")
}

// outlastSchedule suspends the planner until the schedule has run out, and for one peak more.
func (d *drill) outlastSchedule() {
	const name = "the planner is suspended until the schedule expires"
	suspend := func(value bool) {
		d.system("patch", "cronjob", d.Release+"-planner", "-p", fmt.Sprintf(`{"spec":{"suspend":%t}}`, value))
	}
	d.Await("a trusted schedule", 3*d.wave.Period, func() bool { return d.web.Now().Trusted() })
	note("FAULT " + name)
	suspend(true)
	for expired := false; !expired; {
		rise := d.wave.NextRise(time.Now())
		expired = d.web.Now().Plan.Expired(rise)
		d.checkPeak(name, rise, 0)
	}
	if replicas := d.web.Now().Replicas; replicas != defaultReplicas {
		d.t.Errorf("with an expired schedule web has %d replicas, want the default, %d", replicas, defaultReplicas)
	}
	suspend(false)
}
