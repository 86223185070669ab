package workload

import "testing"

func TestAQuotaOnRequestsIsToldFromOthers(t *testing.T) {
	for requested, want := range map[string]bool{
		"requests.cpu=250m": true, "cpu=1,requests.memory=1Gi": true, "pods=1": false, "limits.cpu=1,requests.cpu=250m": false,
	} {
		w := Workload{Refusal: `pods "web-1" is forbidden: exceeded quota: team, requested: ` + requested + ", used: cpu=1, limited: cpu=1"}
		if w.OverQuota() != want {
			t.Errorf("%s: want %t", requested, want)
		}
	}
}
