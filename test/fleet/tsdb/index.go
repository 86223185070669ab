package tsdb

import (
	"encoding/binary"
	"maps"
	"slices"
)

// index lays out version 2 of Prometheus's index: symbols, series, postings, the postings' offsets and the contents.
func index(all []*Series) []byte {
	slices.SortFunc(all, func(a, b *Series) int { return slices.Compare(a.labels, b.labels) })
	file := []byte{0xBA, 0xAA, 0xD7, 0x00, 2}

	symbolsAt, symbols := len(file), map[string]uint64{}
	for _, series := range all {
		for _, text := range series.labels {
			symbols[text] = 0
		}
	}
	var table []byte
	for i, text := range sortedKeys(symbols) {
		symbols[text], table = uint64(i), appendText(table, text)
	}
	file = appendTable(file, len(symbols), table)

	// The empty label's postings list every series.
	seriesAt, postings := len(file), map[[2]string][]byte{}
	for _, series := range all {
		file = pad(file, 16)
		for label := range slices.Chunk(append([]string{"", ""}, series.labels...), 2) {
			postings[[2]string(label)] = binary.BigEndian.AppendUint32(postings[[2]string(label)], uint32(len(file)/16))
		}
		entry := series.entry(symbols)
		file = appendChecked(binary.AppendUvarint(file, uint64(len(entry))), entry)
	}

	file, table = pad(file, 4), nil
	postingsAt := len(file)
	for _, label := range slices.SortedFunc(maps.Keys(postings), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		table = binary.AppendUvarint(appendText(appendText(append(table, 2), label[0]), label[1]), uint64(len(file)))
		file = appendTable(file, len(postings[label])/4, postings[label])
	}
	offsetsAt := len(file)
	file = appendTable(file, len(postings), table)

	// The two zeros stand for label indexes, which Prometheus no longer reads.
	var contents []byte
	for _, offset := range []int{symbolsAt, seriesAt, 0, 0, postingsAt, offsetsAt} {
		contents = binary.BigEndian.AppendUint64(contents, uint64(offset))
	}
	return appendChecked(file, contents)
}

func (s *Series) entry(symbols map[string]uint64) []byte {
	entry := binary.AppendUvarint(nil, uint64(len(s.labels)/2))
	for _, text := range s.labels {
		entry = binary.AppendUvarint(entry, symbols[text])
	}
	entry = binary.AppendUvarint(entry, uint64(len(s.chunks)))
	for i, c := range s.chunks {
		if i == 0 {
			entry = binary.AppendUvarint(binary.AppendVarint(entry, c.first), uint64(c.last-c.first))
			entry = binary.AppendUvarint(entry, uint64(c.place))
			continue
		}
		before := s.chunks[i-1]
		entry = binary.AppendUvarint(binary.AppendUvarint(entry, uint64(c.first-before.last)), uint64(c.last-c.first))
		entry = binary.AppendVarint(entry, c.place-before.place)
	}
	return entry
}

func appendTable(file []byte, count int, entries []byte) []byte {
	table := append(binary.BigEndian.AppendUint32(nil, uint32(count)), entries...)
	return appendChecked(binary.BigEndian.AppendUint32(file, uint32(len(table))), table)
}

func appendText(data []byte, text string) []byte {
	return append(binary.AppendUvarint(data, uint64(len(text))), text...)
}

func pad(file []byte, unit int) []byte {
	return append(file, make([]byte, (unit-len(file)%unit)%unit)...)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
