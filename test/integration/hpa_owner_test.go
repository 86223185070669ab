package integration

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

// Told to ignore a field, Argo CD and Flux apply the value that they last read.
func TestASyncThatEchoesARaisedMinimumDoesNotMakeItTheOwners(t *testing.T) {
	for name, flags := range map[string][]string{
		"Argo CD, server side": {"--server-side", "--force-conflicts", "--field-manager=argocd-controller"},
		"Argo CD, client side": {"--field-manager=argocd-controller"},
		"Flux":                 {"--server-side", "--force-conflicts", "--field-manager=kustomize-controller"},
	} {
		t.Run(name, func(t *testing.T) {
			bed := testbed.New(t)
			sync := func(least int) { bed.Apply(hpaManifest(least, 20, 70), flags...).OK() }
			web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk("windows", "daily, at least 7")})
			sync(2)
			webhook, applier := bed.StartWebhook(), bed.StartApplier()
			hpaSays(bed, "7 2")
			sync(7)
			web.Set("windows", "daily, at least 9")
			hpaSays(bed, "9 2")

			// This sync read the HPA just before the applier wrote it.
			sync(7)
			bed.Must(checkHPA(bed, "9 2"))
			webhook.Stop()
			web.Set("windows", "")
			hpaSays(bed, "2")
			applier.Kill()
			sync(9)
			bed.StartApplier()
			hpaSays(bed, "2")

			// The sync that opts it out has read the raised minimum.
			web.Set("windows", "daily, at least 8")
			hpaSays(bed, "8 2")
			web.Set("enabled", "")
			web.AwaitEvent("HandedBack", "own minimum of 2")
			sync(8)
			hpaSays(bed, "2")

			// A value that Tidetable never wrote is Git's.
			sync(4)
			bed.Eventually(func() error {
				if left := bed.Kubectl("get", "hpa/web", "-o", "jsonpath={.metadata.annotations}").OK().Stdout; strings.Contains(left, "tidetable.io") {
					return fmt.Errorf("the HPA is left with %s", left)
				}
				return nil
			})
			bed.Must(checkHPA(bed, "4"))
		})
	}
}

func TestAnOwnerWhoAsksForTheRaisedMinimumKeepsIt(t *testing.T) {
	for _, tool := range []string{"client side", "server side", "helm"} {
		t.Run(tool, func(t *testing.T) {
			bed := testbed.New(t)
			deploy := deployers(t, bed)[tool]
			web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk("windows", "daily, at least 6")})
			deploy(hpaManifest(2, 20, 70))
			bed.StartWebhook()
			bed.StartApplier()
			hpaSays(bed, "6 2")
			deploy(hpaManifest(6, 20, 70))
			web.Set("enabled", "")
			web.AwaitEvent("HandedBack", "own minimum of 6")
			hpaSays(bed, "6")
		})
	}
}

func TestAnHPAWithAMinimumOfZeroGetsThere(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk()})
	bed.Apply(strings.Replace(hpaManifest(0, 20, 70), "metrics: [", "metrics: [{type: External, external: {metric: {name: queue}, target: {type: Value, value: 1}}}, ", 1)).OK()
	startInstall(bed)
	terminal{t, bed}.await("status", "(floor 0)")
	bed.Must(checkHPA(bed, "0"))

	web.Set("windows", "daily, at least 3")
	hpaSays(bed, "3 0")
	web.AwaitReplicas(3)
	web.Set("windows", "")
	hpaSays(bed, "0")
	wantNoEvent(t, web, "Scaled from")
}

// This CRD has Flagger's names and no schema. The test makes the writes that Flagger's controller does.
var bareCanaries = strings.NewReplacer("scaledobjects", "canaries", "keda.sh", "flagger.app", "ScaledObject", "Canary", "v1alpha1", "v1beta1").Replace(bareScaledObjects)

func TestAFlaggerPromotionCostsThePrimaryNoPod(t *testing.T) {
	for _, withHPA := range []bool{false, true} {
		t.Run(fmt.Sprint("HPA ", withHPA), func(t *testing.T) {
			bed := testbed.New(t)
			bed.InstallCRDs("-f", bed.WriteFile("crd.yaml", bareCanaries))
			uid := bed.Apply(`{"apiVersion": "flagger.app/v1beta1", "kind": "Canary", "metadata": {"name": "web"}}`, "-o", "jsonpath={.metadata.uid}").OK().Stdout
			flagger := metav1.OwnerReference{APIVersion: "flagger.app/v1beta1", Kind: "Canary", Name: "web", UID: types.UID(uid), Controller: new(true)}
			canary := bed.Deploy(testbed.Spec{Name: "web", Replicas: 4, Model: steadyCPU(0.1)})
			primary := bed.Deploy(testbed.Spec{Name: "web-primary", Replicas: 2, Model: testbed.Model{CPU: testbed.Flat(0.1), MetricsAPI: true}, Edit: ownedBy(flagger)})
			if withHPA {
				addHPA(t, bed, canary, 2, 20)
				addHPA(t, bed, primary, 2, 20, flagger)
			}
			applier := startInstall(bed)
			bed.StartWebhook()
			bed.Kubectl("annotate", "deployment/web", "tidetable.io/enabled=true", "tidetable.io/scale-down-delay=2s", "tidetable.io/windows=daily, at least 8").OK()
			primary.AwaitReplicas(8)
			terminal{t, bed}.await("status", "web 4/4 LeftToFlagger", "web-primary 8/8 Window")
			bed.Plan().OK()
			if planned, _ := recordOf(t, bed, primary).Schedule(); planned == nil || recordOf(t, bed, canary).ScheduleText() != "" {
				t.Error("want a schedule for the primary alone")
			}
			wantNoEvent(t, primary, "trigger")

			applier.Kill()
			primary.Edit(func(d *appsv1.Deployment) {
				d.Annotations, d.Spec.Template.Spec.Containers[0].Image = nil, "app:2"
				if !withHPA {
					d.Spec.Replicas = canary.Get().Spec.Replicas
				}
			})
			if withHPA {
				bed.Must(checkHPA(bed, "2"))
				if got := bed.Kubectl("patch", "hpa/web-primary", "--field-manager=flagger", "-p", `{"spec": {"minReplicas": 2}}`, "-o", "jsonpath={.spec.minReplicas}").OK().Stdout; got != "8" {
					t.Errorf("the promotion left a minimum of %s", got)
				}
			}
			bed.Must(primary.Between(8, 8)())
			canary.Scale(0)
			bed.StartApplier()
			canary.Set("windows", "daily, at least 9")
			primary.AwaitReplicas(9)
			bed.Must(canary.Between(0, 0)())
		})
	}
}

func TestAnOperatorsHPAGetsNoAdviceAboutKEDA(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk("windows", "daily, at least 5", "targets", "cpu=auto")})
	addHPA(t, bed, web, 1, 10, operator(t, bed))
	bed.StartApplier()
	web.AwaitEvent("FloorExported", "belongs to ConfigMap operator")
	web.AwaitEvent("AutoUnderHPA")
	wantNoEvent(t, web, "trigger")
	bed.Must(checkHPA(bed, "1"))
}
