package store

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/core/jsonlimit"
	"github.com/tidetable/tidetable/internal/core/tick"
)

// Status returns the stored status, and false where there is none that can be read.
func (r Record) Status() (tick.Status, bool) {
	var status tick.Status
	if jsonlimit.Unmarshal([]byte(r.StatusText()), nil, &status) != nil || status.Format < 1 {
		return tick.Status{}, false
	}
	return status, true
}

// StatusText returns the status unparsed.
func (r Record) StatusText() string { return r.data(statusKey) }

// Question returns what another install last wrote, to learn whether the one in the status still runs.
func (r Record) Question() string { return r.data(rivalKey) }

// Ask writes a question.
func (r *Record) Ask(ctx context.Context, c client.Writer, question string) error {
	return r.patch(ctx, c, func(object *corev1.ConfigMap) { object.Data[rivalKey] = question })
}

// SetStatus stores the status. If that changes which controls are in force, the timetable says so at once.
func (r *Record) SetStatus(ctx context.Context, c client.Writer, status tick.Status) error {
	status.Format = tick.StatusFormat
	data, err := json.Marshal(status)
	if err != nil {
		return err
	}
	before, _ := r.Status()
	return r.patch(ctx, c, func(object *corev1.ConfigMap) {
		object.Data[statusKey] = string(data)
		if slices.Equal(before.Controls.Notes(time.UTC), status.Controls.Notes(time.UTC)) {
			return
		}
		if newest, _ := r.Schedule(); newest != nil {
			object.Data[textKey] = timetable(*newest, status.Controls)
		}
	})
}
