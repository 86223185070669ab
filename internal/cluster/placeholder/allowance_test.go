package placeholder

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTheLimitsAreSharedBetweenNamespaces(t *testing.T) {
	gpus := func(count string) corev1.PodSpec {
		return corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{"nvidia.com/gpu": resource.MustParse(count)}}}}}
	}
	set := func(workload, each string, count int32) appsv1.ReplicaSet {
		return appsv1.ReplicaSet{
			ObjectMeta: metav1.ObjectMeta{Name: workload, Annotations: map[string]string{workloadKey: workload}},
			Spec:       appsv1.ReplicaSetSpec{Replicas: &count, Template: corev1.PodTemplateSpec{Spec: gpus(each)}},
		}
	}
	limits := corev1.ResourceList{"pods": resource.MustParse("100"), "requests.nvidia.com/gpu": resource.MustParse("32")}
	for name, c := range map[string]struct {
		sets []appsv1.ReplicaSet
		want int32
	}{
		"alone":                      {[]appsv1.ReplicaSet{set("a/own", "2", 16)}, 16},
		"beside one that wants few":  {[]appsv1.ReplicaSet{set("b/web", "2", 1)}, 15},
		"beside one that has it all": {[]appsv1.ReplicaSet{set("b/web", "8", 4)}, 8},
		"many of one tenant":         {[]appsv1.ReplicaSet{set("b/web", "8", 2), set("b/api", "8", 1), set("b/db", "8", 1)}, 8},
		"its own tenant's":           {[]appsv1.ReplicaSet{set("a/web", "8", 2), set("b/api", "8", 2)}, 4},
		"one that takes no GPU":      {[]appsv1.ReplicaSet{set("b/web", "0", 50)}, 16},
	} {
		if got := share(limits, new(gpus("2")), c.sets, "a/own", "a"); got != c.want {
			t.Errorf("%s: %d, want %d", name, got, c.want)
		}
	}
}
