package placeholder

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTheLimitsAreSharedBetweenNamespaces(t *testing.T) {
	gpus := func(count string) corev1.PodSpec {
		return corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{"nvidia.com/gpu": resource.MustParse(count)}}}}}
	}
	job := func(workload, each string, count int32) batchv1.Job {
		return batchv1.Job{
			ObjectMeta: metav1.ObjectMeta{Name: workload, Annotations: map[string]string{workloadKey: workload}},
			Spec:       batchv1.JobSpec{Parallelism: &count, Template: corev1.PodTemplateSpec{Spec: gpus(each)}},
		}
	}
	limits := corev1.ResourceList{"pods": resource.MustParse("100"), "requests.nvidia.com/gpu": resource.MustParse("32")}
	for name, c := range map[string]struct {
		jobs []batchv1.Job
		want int32
	}{
		"alone":                      {[]batchv1.Job{job("a/own", "2", 16)}, 16},
		"beside one that wants few":  {[]batchv1.Job{job("b/web", "2", 1)}, 15},
		"beside one that has it all": {[]batchv1.Job{job("b/web", "8", 4)}, 8},
		"many of one tenant":         {[]batchv1.Job{job("b/web", "8", 2), job("b/api", "8", 1), job("b/db", "8", 1)}, 8},
		"its own tenant's":           {[]batchv1.Job{job("a/web", "8", 2), job("b/api", "8", 2)}, 4},
		"one that takes no GPU":      {[]batchv1.Job{job("b/web", "0", 50)}, 16},
	} {
		if got := share(limits, new(gpus("2")), c.jobs, "a/own", "a"); got != c.want {
			t.Errorf("%s: %d, want %d", name, got, c.want)
		}
	}
}
