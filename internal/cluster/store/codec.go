package store

import (
	"encoding/binary"
	"errors"
	"math"
	"time"

	"github.com/tidetable/tidetable/internal/core/load"
)

// A cached history is gzip, whose checksum shows corruption, around signed varints: the format, the
// start and the step in seconds, and the number of points; then each point's total; then the change
// in each known point's pods. A total is gap, zero, or twice the change of its level on the log scale.
const (
	historyFormat = 1
	gap           = 1
	zero          = -1
	maxPoints     = 200_000
)

var errCorrupt = errors.New("the cached history is corrupt")

func encodeHistory(h load.History) ([]byte, error) {
	data := make([]byte, 0, 3*len(h.Points)+32)
	for _, field := range []int64{historyFormat, h.Start.Unix(), int64(h.Step / time.Second), int64(len(h.Points))} {
		data = binary.AppendVarint(data, field)
	}
	var level int64
	for _, point := range h.Points {
		switch {
		case !point.Known:
			data = binary.AppendVarint(data, gap)
		case point.Total == 0:
			data = binary.AppendVarint(data, zero)
		default:
			next := load.Level(point.Total)
			data, level = binary.AppendVarint(data, 2*(next-level)), next
		}
	}
	var pods int32
	for _, point := range h.Points {
		if point.Known {
			data, pods = binary.AppendVarint(data, int64(point.Pods-pods)), point.Pods
		}
	}
	return compress(data)
}

// varints are read in turn. After the first that is missing or malformed, they are not sound.
type varints struct {
	data  []byte
	sound bool
}

func unpack(packed []byte, limit int64) *varints {
	data, err := decompress(packed, limit)
	return &varints{data, err == nil}
}

func (v *varints) next() int64 {
	value, n := binary.Varint(v.data)
	v.data, v.sound = v.data[max(n, 0):], v.sound && n > 0
	return value
}

// header returns a history without its points, and how many those are.
func (v *varints) header() (load.History, int64, error) {
	format, start, step, count := v.next(), v.next(), v.next(), v.next()
	if !v.sound || format != historyFormat || step < 1 || step > 86400 || start%step != 0 || count < 0 || count > maxPoints {
		return load.History{}, 0, errCorrupt
	}
	return load.History{Start: time.Unix(start, 0), Step: time.Duration(step) * time.Second}, count, nil
}

// decodeSpan reads the header alone, so the points may yet prove corrupt.
func decodeSpan(packed []byte) (from, to time.Time) {
	h, count, _ := unpack(packed, 4*binary.MaxVarintLen64).header()
	return h.Start, h.Start.Add(time.Duration(count) * h.Step)
}

func decodeHistory(packed []byte) (load.History, error) {
	v := unpack(packed, 10*maxPoints)
	h, count, err := v.header()
	if err != nil {
		return h, err
	}
	h.Points = make([]load.Point, count)
	sound := true
	var level, pods int64
	for i := range h.Points {
		switch code := v.next(); code {
		case gap:
		case zero:
			h.Points[i].Known = true
		default:
			level += code / 2
			h.Points[i] = load.Point{Total: load.AtLevel(level), Known: true}
			sound = sound && !math.IsInf(h.Points[i].Total, 0)
		}
	}
	for i := range h.Points {
		if h.Points[i].Known {
			pods += v.next()
			h.Points[i].Pods, sound = int32(pods), sound && pods >= 0 && pods <= math.MaxInt32
		}
	}
	if !sound || !v.sound || len(v.data) > 0 {
		return load.History{}, errCorrupt
	}
	return h, nil
}
