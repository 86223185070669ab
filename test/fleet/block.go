package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/prometheus/prometheus/tsdb/chunks"
	"github.com/prometheus/prometheus/tsdb/index"
)

const samplesPerChunk = 120

// A series is a sample a minute.
type series struct {
	labels labels.Labels
	start  minute
	values []float64
	chunks []chunks.Meta
}

// A block is a folder of Prometheus's storage. Remote write and promtool would take minutes for what this writes in seconds.
type block struct {
	dir      string
	from, to minute

	lock   sync.Mutex
	series []*series
}

// newBlock starts one for [from, to).
func newBlock(parent string, from, to minute) *block {
	// The name must pass for a ULID.
	return &block{dir: filepath.Join(parent, fmt.Sprintf("%026d", from)), from: from, to: to}
}

// add may be called from many goroutines.
func (b *block) add(s *series) error {
	at := s.start
	for values := range slices.Chunk(s.values, samplesPerChunk) {
		meta := chunks.Meta{Chunk: chunkenc.NewXORChunk(), MinTime: at.time().UnixMilli()}
		appender, err := meta.Chunk.Appender()
		if err != nil {
			return err
		}
		for _, value := range values {
			meta.MaxTime = at.time().UnixMilli()
			appender.Append(0, meta.MaxTime, value)
			at++
		}
		meta.Chunk.Compact()
		s.chunks = append(s.chunks, meta)
	}
	b.lock.Lock()
	defer b.lock.Unlock()
	s.values, b.series = nil, append(b.series, s)
	return nil
}

func (b *block) write() error {
	files, err := chunks.NewWriter(filepath.Join(b.dir, "chunks"))
	if err != nil {
		return err
	}
	writer, err := index.NewWriter(context.Background(), filepath.Join(b.dir, "index"))
	if err != nil {
		return err
	}
	symbols := map[string]bool{}
	for _, s := range b.series {
		s.labels.Range(func(l labels.Label) { symbols[l.Name], symbols[l.Value] = true, true })
	}
	for _, symbol := range slices.Sorted(maps.Keys(symbols)) {
		err = errors.Join(err, writer.AddSymbol(symbol))
	}
	slices.SortFunc(b.series, func(a, b *series) int { return labels.Compare(a.labels, b.labels) })
	for i, s := range b.series {
		err = errors.Join(err, files.WriteChunks(s.chunks...), writer.AddSeries(storage.SeriesRef(i), s.labels, s.chunks...))
	}
	meta := fmt.Appendf(nil, `{"version": 1, "ulid": %q, "minTime": %d, "maxTime": %d, "compaction": {"level": 1}}`,
		filepath.Base(b.dir), b.from.time().UnixMilli(), b.to.time().UnixMilli())
	return errors.Join(err, files.Close(), writer.Close(), os.WriteFile(filepath.Join(b.dir, "meta.json"), meta, 0o600))
}
