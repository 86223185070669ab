package historyfile

import "testing"

func TestUnitsAsToolsAndPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]unit{
		"": {1, ""}, "m": {1e-3, ""}, "M": {1e6, ""}, "Mil": {1e6, ""}, "millis": {1e-3, ""}, "Gi": {1 << 30, ""},
		"cores": {1, "cores"}, "mCPU": {1e-3, "cores"}, "MCores": {1e-3, "cores"}, "µcores": {1e-6, "cores"}, "nanocore": {1e-9, "cores"},
		"mb": {1e6, "B"}, "MiB": {1 << 20, "B"}, "mebibyte": {1 << 20, "B"}, "Kilobytes/Second": {1e3, "B/s"}, "BytesPerSecond": {1, "B/s"},
		"Mbps": {1e6, "bit/s"}, "kb/s": {1e3, "bit/s"}, "MBps": {1e6, "B/s"},
		"ms": {1e-3, "s"}, "MilliSeconds": {1e-3, "s"}, "MHZ": {1e6, "Hz"}, "Percent": {1, "%"},
		"msg/s": {1, "msg/s"}, "K req/s": {1e3, "req/s"}, "mreq/s": {1e-3, "req/s"}, "ops/min": {1, "op/m"}, "tps": {1, "tp"},
	} {
		if got, known := parseUnit(text); got != want || !known {
			t.Errorf("%q is %v, want %v", text, got, want)
		}
	}
	for _, text := range []string{"Âµcores", "centicores", "mins", "thousand", "pages", "\ufffdcores"} {
		if got, known := parseUnit(text); known {
			t.Errorf("%q is taken for %v", text, got)
		}
	}
}
