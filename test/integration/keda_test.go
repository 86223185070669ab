package integration

import (
	"testing"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

// This CRD has KEDA's names and no schema. `make test-neighbours` runs the real operator.
const bareScaledObjects = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: scaledobjects.keda.sh}
spec:
  group: keda.sh
  scope: Namespaced
  names: {kind: ScaledObject, plural: scaledobjects}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

func TestAPausedScaledObjectIsNotTakenOver(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 2, Settings: brisk("windows", "daily, at least 6")})
	bed.InstallCRDs("-f", bed.WriteFile("crd.yaml", bareScaledObjects))
	bed.Apply(`{"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": {"name": "web"}, "spec": {"scaleTargetRef": {"name": "web"}}}`).OK()
	applier := startInstall(bed)
	web.AwaitEvent("LeftToKEDA", "paused")
	applier.AwaitReadings(3)
	terminal{t, bed}.await("status", "web 2/2 LeftToKEDA")

	bed.Kubectl("delete", "scaledobject", "web").OK()
	web.AwaitReplicas(6)
}
