package workload

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func TestAHeapIsReadFromASlimTemplate(t *testing.T) {
	for want, c := range map[float64]corev1.Container{
		0:    {Command: []string{"node", "javascript.js"}},
		512:  {Command: []string{"/usr/bin/java", "-jar", "app.jar"}},
		768:  {Env: []corev1.EnvVar{{Name: "JAVA_TOOL_OPTIONS", Value: "-Xms1g -Xmx768m"}}},
		1024: {Args: []string{"sh", "-c", "exec ./start -XX:MaxRAMPercentage=75 -Xmx1G"}},
		1536: {Env: []corev1.EnvVar{{Name: "OPTS", Value: "-XX:MaxRAMPercentage=75.0"}}},
	} {
		c.Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("2Gi")}
		slim := slimTemplate(corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{c}}})
		if got := heapOf(&slim.Spec.Containers[0]) / (1 << 20); got != want {
			t.Errorf("got %g MiB, want %g", got, want)
		}
	}
}
