// Package tsdb writes evenly spaced samples as Prometheus blocks. Remote write and promtool would take minutes for what
// this does in seconds, and Prometheus's own packages would make all of it a dependency.
package tsdb

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// A Block is a folder of samples over a span of time.
type Block struct {
	dir            string
	from, to, step int64
	segments       []*Segment
}

// NewBlock starts a block for [from, to). The last part of dir must be a ULID.
func NewBlock(dir string, from, to time.Time, step time.Duration) *Block {
	return &Block{dir: dir, from: from.UnixMilli(), to: to.UnixMilli(), step: step.Milliseconds()}
}

// A Segment is one file of samples. Each can be filled by a goroutine of its own.
type Segment struct {
	block  *Block
	number int
	series []*Series
}

// NewSegment adds a segment.
func (b *Block) NewSegment() *Segment {
	b.segments = append(b.segments, &Segment{block: b, number: len(b.segments)})
	return b.segments[len(b.segments)-1]
}

// A Series is a row of samples, one step apart.
type Series struct {
	// labels holds names and values in turn, by name.
	labels []string
	start  int64
	values []float64
	chunks []chunk
}

type chunk struct{ first, last, place int64 }

// NewSeries adds a series whose first sample is at start.
func (s *Segment) NewSeries(labels map[string]string, start time.Time) *Series {
	series := &Series{start: start.UnixMilli(), values: make([]float64, 0, (s.block.to-start.UnixMilli())/s.block.step)}
	for _, name := range sortedKeys(labels) {
		series.labels = append(series.labels, name, labels[name])
	}
	s.series = append(s.series, series)
	return series
}

// Append adds the next sample.
func (s *Series) Append(value float64) { s.values = append(s.values, value) }

// Close writes the segment's file.
func (s *Segment) Close() error {
	file, step := []byte{0x85, 0xBD, 0x40, 0xDD, 1, 0, 0, 0}, s.block.step
	var data []byte
	for _, series := range s.series {
		at := series.start
		for values := range slices.Chunk(series.values, samplesPerChunk) {
			next := at + int64(len(values))*step
			series.chunks = append(series.chunks, chunk{at, next - step, int64(s.number)<<32 | int64(len(file))})
			data = appendXOR(append(data[:0], xorEncoding), at, step, values)
			file, at = appendChecked(binary.AppendUvarint(file, uint64(len(data)-1)), data), next
		}
		series.values = nil
	}
	dir := filepath.Join(s.block.dir, "chunks")
	return errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, fmt.Sprintf("%06d", s.number+1)), file, 0o600))
}

// Close writes the index, once every segment is closed.
func (b *Block) Close() error {
	var all []*Series
	for _, segment := range b.segments {
		all = append(all, segment.series...)
	}
	meta := fmt.Appendf(nil, `{"version": 1, "ulid": %q, "minTime": %d, "maxTime": %d, "compaction": {"level": 1}}`, filepath.Base(b.dir), b.from, b.to)
	return errors.Join(os.WriteFile(filepath.Join(b.dir, "index"), index(all), 0o600), os.WriteFile(filepath.Join(b.dir, "meta.json"), meta, 0o600))
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func appendChecked(file, data []byte) []byte {
	return binary.BigEndian.AppendUint32(append(file, data...), crc32.Checksum(data, castagnoli))
}
