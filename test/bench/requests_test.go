package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAShortJobIsRefusedWithWhatItNeeds(t *testing.T) {
	folder := t.TempDir()
	rows := "time,cpu,memory\n2026-03-02T00:00:00Z,1,1000\n2026-03-02T00:05:00Z,2,2000\n2026-03-02T00:10:00Z,1,1000\n"
	if err := os.WriteFile(filepath.Join(folder, "job.csv"), []byte(rows), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := readJobs(folder); err == nil || !strings.HasSuffix(err.Error(), "needs 6 days of cpu and memory in rows of 5 minutes") {
		t.Errorf("got the error %v", err)
	}
}
