package integration

import (
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

// operator makes an object for workloads to be owned by.
func operator(t *testing.T, bed *testbed.Bed) metav1.OwnerReference {
	owner, err := bed.Client.CoreV1().ConfigMaps(bed.Namespace).Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "operator"}}, metav1.CreateOptions{})
	bed.Must(err)
	return *metav1.NewControllerRef(owner, corev1.SchemeGroupVersion.WithKind("ConfigMap"))
}

func ownedBy(owner metav1.OwnerReference) func(*appsv1.Deployment) {
	return func(d *appsv1.Deployment) { d.OwnerReferences = []metav1.OwnerReference{owner} }
}

func recreating(d *appsv1.Deployment) { d.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType }

// mounting makes a claim with an access mode, and mounts it.
func mounting(bed *testbed.Bed, claim, mode string) func(*appsv1.Deployment) {
	bed.Apply(fmt.Sprintf("apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: %s}\nspec: {accessModes: [%s], resources: {requests: {storage: 1Gi}}}", claim, mode)).OK()
	return func(d *appsv1.Deployment) {
		d.Spec.Template.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}}}
	}
}

func labelled(key, value string) func(*appsv1.Deployment) {
	return func(d *appsv1.Deployment) { d.Spec.Template.Labels[key] = value }
}

func TestANamespacesOptInLeavesOutWhatAnotherCountCouldBreak(t *testing.T) {
	bed := testbed.New(t)
	term, busy, owner := terminal{t, bed}, steadyCPU(2), ownedBy(operator(t, bed))
	quorum := bed.Deploy(testbed.Spec{Kind: workload.StatefulSet, Name: "quorum", Replicas: 3, Model: steadyCPU(0.1)})
	db := bed.Deploy(testbed.Spec{Kind: workload.StatefulSet, Name: "db", Model: busy})
	managedSet := bed.Deploy(testbed.Spec{Kind: workload.StatefulSet, Name: "managed", Model: busy, Edit: owner})
	managed := bed.Deploy(testbed.Spec{Name: "proxy", Replicas: 4, Model: steadyCPU(0.1), Edit: owner})
	single := bed.Deploy(testbed.Spec{Name: "single", Model: busy, Edit: recreating})
	disk := bed.Deploy(testbed.Spec{Name: "disk", Model: busy, Edit: mounting(bed, "disk", "ReadWriteOnce")})
	shared := bed.Deploy(testbed.Spec{Name: "shared", Model: busy, Edit: mounting(bed, "shared", "ReadWriteMany")})
	twins := bed.Deploy(testbed.Spec{Name: "twins", Replicas: 2, Model: busy, Edit: recreating})
	bed.StartWebhook()
	annotateNamespace(bed, "enabled=true", "scale-down-delay=2s", "default-replicas=1")
	startInstall(bed)
	shared.AwaitReplicas(3)
	twins.AwaitReplicas(3)
	bed.Plan().OK()
	allStay(bed, pastTheDelay, map[*testbed.App]int32{quorum: 3, db: 1, managedSet: 1, managed: 4, single: 1, disk: 1})
	if recordOf(t, bed, quorum).Object != nil {
		t.Error("what is left out has a schedule")
	}

	// Its operator's own scale-down passes the webhook.
	managed.Edit(func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(3)) })
	bed.Must(managed.Between(3, 3)())

	optIn := fmt.Sprintf("kubectl annotate -n %s statefulset/db tidetable.io/enabled=true", bed.Namespace)
	term.run("status").says("statefulset/quorum 3/3 LeftOut", "as it is a StatefulSet", "as ConfigMap operator owns it", "strategy Recreate", "volume disk is for one node", optIn)
	for command, code := range map[string]int{"status": 0, "show statefulset/db": 1} {
		term.run(command, "--kubeconfig", bed.Kubeconfig).ends(code, optIn+" --kubeconfig="+bed.Kubeconfig)
	}
	// The bed runs no Deployment of the applier, which doctor takes for an error.
	term.run("doctor").ends(2, "left out of its Namespace's opt-in, as it is a StatefulSet", optIn)
	term.run("pin disk 2 --for 1h").ends(1, "disk: left out")

	// A window lets those with no owner sleep, and each wakes with its own count.
	annotateNamespace(bed, "windows="+windowFrom(time.Now().Add(-time.Minute), "at most 0"), "default-replicas=5")
	for _, app := range []*testbed.App{quorum, db, single, disk} {
		app.AwaitReplicas(0)
	}
	annotateNamespace(bed, "windows="+windowFrom(time.Now().Add(time.Hour), "at most 0")+"; daily, at least 6")
	shared.AwaitReplicas(6)
	for app, count := range map[*testbed.App]int32{quorum: 3, db: 1, single: 1, disk: 1} {
		app.AwaitReplicas(count)
	}
	bed.Kubectl("patch", "statefulset/quorum", "-p", `{"spec": {"replicas": 2}}`).OK()
	allStay(bed, pastTheDelay, map[*testbed.App]int32{quorum: 2, db: 1, managedSet: 1, managed: 3, single: 1, disk: 1})
	term.await("status", "statefulset/quorum 2/2 LeftOut", "only sleeps in its windows")
	term.run("show statefulset/quorum").says("LeftOut", "kubectl annotate")

	bed.Kubectl("annotate", "statefulset/db", "tidetable.io/enabled=true").OK()
	db.AwaitReplicas(6)
}

func TestTidetableNeverScalesItselfOrItsPrometheus(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	// No usage is needed to sleep, so the name need not resolve. The bed's own proxy serves live usage.
	url := fmt.Sprintf("http://metrics.%s.svc:9090", bed.Namespace)
	bed.Configure(fmt.Sprintf("prometheus: {url: %q, liveURL: %q}", url, bed.Prometheus.URL))
	bed.Apply("apiVersion: v1\nkind: Service\nmetadata: {name: metrics}\nspec: {selector: {role: monitor}, ports: [{port: 9090}]}").OK()
	bed.Apply(bed.Helm("template", bed.Namespace, chartDir, "--show-only=templates/config.yaml", "--set=prometheus.url="+url+",namespaces={"+bed.Namespace+"}").OK().Stdout).OK()
	bed.KubeconfigOf("applier")
	bed.Apply(chartPart(bed, "applier")).OK()
	own := bed.App(bed.Namespace + "-tidetable-applier")
	prometheus := bed.Deploy(testbed.Spec{Name: "server", Edit: labelled("role", "monitor")})
	web := bed.Deploy(testbed.Spec{Name: "web"})
	bed.StartApplier("--leader-elect")
	bed.StartWebhook()
	annotateNamespace(bed, "enabled=true", "windows=daily, at most 0")
	web.AwaitReplicas(0)
	for _, app := range []*testbed.App{own, prometheus} {
		wantWarning(t, bed.Kubectl("annotate", "deployment", app.Name, "tidetable.io/enabled=true", "tidetable.io/default-replicas=4"), "no effect")
		app.AwaitEvent("DoubtfulSetting", "it has no effect")
	}
	allStay(bed, 3*time.Second, map[*testbed.App]int32{own: 2, prometheus: 1})
	term.run("status").says("as it is a part of Tidetable", "as it is the Prometheus that Tidetable reads")
}

func TestTheDefaultMinimumKeepsAPodToSpare(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	want := map[*testbed.App]int32{}
	deploy := func(name string, replicas, least int32, budget string, pairs ...string) *testbed.App {
		if budget != "" {
			bed.Apply(fmt.Sprintf("apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: %s}\nspec: {%s, selector: {matchLabels: {tier: %[1]s}}}", name, budget)).OK()
		}
		app := bed.Deploy(testbed.Spec{Name: name, Replicas: replicas, Model: steadyCPU(0.1), Edit: labelled("tier", name), Settings: brisk(pairs...)})
		want[app] = least
		return app
	}
	web := deploy("web", 4, 2, "")
	deploy("lone", 1, 1, "")
	deploy("count", 6, 4, "minAvailable: 3")
	deploy("share", 7, 5, "minAvailable: 80%")
	deploy("tight", 3, 3, "minAvailable: 3")
	deploy("loose", 4, 2, "maxUnavailable: 1")
	deploy("chosen", 4, 1, "minAvailable: 3", "min-replicas", "1")
	deploy("capped", 4, 1, "", "windows", "daily, at most 1")
	startInstall(bed)
	for app, count := range want {
		app.AwaitReplicas(count)
	}
	allStay(bed, pastTheDelay, want)
	term.run("show web").says("AtMinimum", "lets one pod be drained")
	term.run("pin web 1 --for 1h").omits("minimum")
	web.AwaitReplicas(1)
}
