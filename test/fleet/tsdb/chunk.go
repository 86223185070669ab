package tsdb

import (
	"encoding/binary"
	"math"
	"math/bits"
)

const (
	xorEncoding     = 1
	samplesPerChunk = 120
)

// appendXOR encodes values at even steps: the times by their second differences, which are all zero,
// and each value by the bits in which it differs from the last.
func appendXOR(data []byte, start, step int64, values []float64) []byte {
	w := bitWriter{data: binary.BigEndian.AppendUint16(data, uint16(len(values)))}
	last := math.Float64bits(values[0])
	w.data = binary.BigEndian.AppendUint64(binary.AppendVarint(w.data, start), last)
	leading, trailing := 64, 64
	for i, value := range values[1:] {
		if i == 0 {
			w.data = binary.AppendUvarint(w.data, uint64(step))
		} else {
			w.write(0, 1)
		}
		change := math.Float64bits(value) ^ last
		last ^= change
		switch lead, trail := min(bits.LeadingZeros64(change), 31), bits.TrailingZeros64(change); {
		case change == 0:
			w.write(0, 1)
			continue
		case lead >= leading && trail >= trailing:
			w.write(0b10, 2)
		default:
			leading, trailing = lead, trail
			w.write(uint64(0b11<<11|lead<<6|(64-lead-trail)%64), 13)
		}
		w.write(change>>trailing, 64-leading-trailing)
	}
	w.write(0, 7)
	return w.data
}

type bitWriter struct {
	data    []byte
	pending uint64
	count   int
}

func (w *bitWriter) write(value uint64, count int) {
	if count > 32 {
		w.write(value>>32, count-32)
		value, count = value&math.MaxUint32, 32
	}
	w.pending, w.count = w.pending<<count|value, w.count+count
	for ; w.count >= 8; w.count -= 8 {
		w.data = append(w.data, byte(w.pending>>(w.count-8)))
	}
}
