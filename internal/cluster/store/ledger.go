package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/jsonlimit"
	"github.com/tidetable/tidetable/internal/core/score"
)

const (
	ledgerKey   = "ledger.json.gz"
	replacedKey = "replaced.json"
	// maxLedgerBytes bounds what a hand-made ledger can unpack to.
	maxLedgerBytes = 2 << 20
)

// LedgerName returns the name of a workload's ledger. It has no owner, so that a workload that is made again keeps its record.
func LedgerName(ref workload.Ref) string { return unownedName(ref, "ledger") }

// Replaced is how a workload was scaled before Tidetable: by an HPA, or else at a fixed count.
type Replaced struct {
	HPA      *autoscalingv2.HorizontalPodAutoscalerSpec `json:"hpa,omitempty"`
	Replicas int32                                      `json:"replicas"`
}

func (r Replaced) String() string {
	if r.HPA != nil {
		return "its HPA"
	}
	return fmt.Sprint("a fixed count of ", r.Replicas)
}

// A StoredLedger is the ConfigMap of a ledger. Ledger has no format where there is none yet, or where Damage says what is wrong with it.
type StoredLedger struct {
	score.Ledger
	Replaced Replaced
	Damage   error
	object   *corev1.ConfigMap
}

// GetLedger reads a workload's ledger.
func GetLedger(ctx context.Context, c client.Reader, ref workload.Ref) (*StoredLedger, error) {
	object, err := getUnowned(ctx, c, client.ObjectKey{Namespace: ref.Namespace, Name: LedgerName(ref)})
	if err != nil {
		return nil, err
	}
	stored := &StoredLedger{object: object}
	if object.ResourceVersion == "" {
		return stored, nil
	}
	// What it replaced is found again from the status.
	_ = jsonlimit.Unmarshal([]byte(object.Data[replacedKey]), nil, &stored.Replaced)
	if stored.Ledger, err = unpackLedger(object.BinaryData[ledgerKey]); errors.Is(err, score.ErrNewerFormat) {
		return nil, fmt.Errorf("the ledger in ConfigMap %s was %w; upgrade Tidetable, or delete it", object.Name, err)
	} else if err != nil {
		stored.Damage = fmt.Errorf("the ledger in ConfigMap %s is malformed (%w); the planner's next run starts a new one", object.Name, err)
	}
	return stored, nil
}

func unpackLedger(packed []byte) (score.Ledger, error) {
	data, err := decompress(packed, maxLedgerBytes)
	if err != nil {
		return score.Ledger{}, err
	}
	return score.ParseLedger(data)
}

// Save writes the ledger, and returns its size.
func (stored *StoredLedger) Save(ctx context.Context, writer client.Writer, now time.Time) (int, error) {
	ledger, ledgerErr := json.Marshal(stored.Ledger)
	replaced, replacedErr := json.Marshal(stored.Replaced)
	packed, err := compress(ledger)
	if err := errors.Join(ledgerErr, replacedErr, err); err != nil {
		return 0, err
	}
	stored.object.Data, stored.object.BinaryData = map[string]string{replacedKey: string(replaced)}, map[string][]byte{ledgerKey: packed}
	return saveUnowned(ctx, writer, stored.object, now)
}

// Week returns the planner's totals of the last 7 dates, or nil.
func (r Record) Week() (week *score.Tally) {
	if json.Unmarshal([]byte(r.data(weekKey)), &week) != nil {
		return nil
	}
	return week
}
