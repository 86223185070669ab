package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

// newTemplates has the API server admit a Deployment and a pod of the usual size, with its defaults and managed fields.
func newTemplates(ctx context.Context, kube client.Client) (*appsv1.Deployment, *corev1.Pod, error) {
	d := testbed.Spec{Name: "template", Namespace: testbed.RigNamespace}.Deployment()
	spec := &d.Spec.Template.Spec
	spec.ServiceAccountName = "tidetable-planner"
	app := &spec.Containers[0]
	app.Resources.Requests[corev1.ResourceCPU] = *resource.NewMilliQuantity(1000*request, resource.DecimalSI)
	app.Ports = []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}}
	app.ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/ready", Port: intstr.FromString("http")}}}
	app.LivenessProbe = app.ReadinessProbe
	for i := range 10 {
		app.Env = append(app.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", i), Value: "a value of the usual length"})
	}
	applied, err := json.Marshal(d)
	if err != nil {
		return nil, nil, err
	}
	d.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: string(applied)}
	p := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: d.Name, Namespace: d.Namespace}, Spec: *spec.DeepCopy()}
	for _, object := range []client.Object{d, p} {
		if err := kube.Create(ctx, object); err != nil {
			return nil, nil, err
		}
	}
	started, ready := metav1.NewTime(time.Now().Add(-time.Hour)), metav1.NewTime(time.Now().Add(-time.Hour+20*time.Second))
	p.Status.Phase, p.Status.StartTime = corev1.PodRunning, &started
	for _, kind := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodInitialized, corev1.PodReadyToStartContainers, corev1.ContainersReady, corev1.PodReady} {
		p.Status.Conditions = append(p.Status.Conditions, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: ready})
	}
	p.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: "app", Image: "app:1", Ready: true, Resources: &app.Resources, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: started}},
	}}
	err = kube.Status().Update(ctx, p)
	d.CreationTimestamp, p.CreationTimestamp = started, started
	return d, p, err
}

// populate puts copies of the templates straight into etcd. That is far quicker than admitting each, and lets pods be
// an hour old, where new ones would count as starting for minutes.
func (b *bench) populate(ctx context.Context, fleet []*service) (err error) {
	if b.podTemplate == nil {
		if b.deploymentTemplate, b.podTemplate, err = newTemplates(ctx, b.kube); err != nil {
			return fmt.Errorf("make the templates: %w", err)
		}
	}
	for services := range slices.Chunk(fleet, perNamespace) {
		objects := map[string]client.Object{}
		for _, s := range services {
			namespace, d := s.namespace, s.deployment(b.deploymentTemplate)
			objects["namespaces/"+namespace] = &corev1.Namespace{
				TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
				ObjectMeta: metav1.ObjectMeta{Name: namespace, UID: uuid.NewUUID()},
			}
			objects["deployments/"+namespace+"/"+s.name], b.deployments = d, append(b.deployments, d)
			for _, p := range s.pods {
				objects["pods/"+namespace+"/"+p.name] = s.pod(b.podTemplate, p.name)
			}
		}
		if err := putInEtcd(b.rig.EtcdURL, objects); err != nil {
			return err
		}
	}
	return nil
}

func (s *service) deployment(template *appsv1.Deployment) *appsv1.Deployment {
	d, replicas := template.DeepCopy(), int32(len(s.pods))
	d.TypeMeta = metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}
	d.Namespace, d.Name, d.UID, d.ResourceVersion = s.namespace, s.name, uuid.NewUUID(), ""
	d.Annotations["tidetable.io/enabled"], d.Annotations["tidetable.io/targets"] = "true", *targets
	if *resize {
		d.Annotations["tidetable.io/requests"] = "auto"
	}
	d.Spec.Replicas, d.Spec.Selector.MatchLabels["app"], d.Spec.Template.Labels["app"] = &replicas, s.name, s.name
	d.Status = appsv1.DeploymentStatus{
		ObservedGeneration: d.Generation, Replicas: replicas, UpdatedReplicas: replicas, ReadyReplicas: replicas, AvailableReplicas: replicas,
	}
	return d
}

func (s *service) pod(template *corev1.Pod, name string) *corev1.Pod {
	p := template.DeepCopy()
	p.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}
	p.Namespace, p.Name, p.UID, p.ResourceVersion = s.namespace, name, uuid.NewUUID(), ""
	p.Labels = map[string]string{"app": s.name, appsv1.DefaultDeploymentUniqueLabelKey: s.hash}
	p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: s.name + "-" + s.hash, UID: types.UID(s.namespace + s.name + s.hash), Controller: new(true)}}
	return p
}

// putInEtcd writes up to 128 objects as the API server stores them.
func putInEtcd(etcd string, objects map[string]client.Object) error {
	var puts []map[string]map[string][]byte
	for key, object := range objects {
		var value bytes.Buffer
		if err := protobuf.NewSerializer(scheme.Scheme, scheme.Scheme).Encode(object, &value); err != nil {
			return err
		}
		puts = append(puts, map[string]map[string][]byte{"requestPut": {"key": []byte("/registry/" + key), "value": value.Bytes()}})
	}
	body, err := json.Marshal(map[string][]map[string]map[string][]byte{"success": puts})
	if err != nil {
		return err
	}
	_, err = post(http.DefaultClient, etcd+"/v3/kv/txn", body)
	return err
}

func post(c *http.Client, url string, body []byte) ([]byte, error) {
	response, err := c.Post(url, "application/json", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, response.Status, reply)
	}
	return reply, err
}
