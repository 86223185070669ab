package store

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"sync"
)

// compressors are kept, since each takes a megabyte to set up.
var compressors = sync.Pool{New: func() any { return gzip.NewWriter(nil) }} //nolint:forbidigo // The library's signature.

func compress(data []byte) ([]byte, error) {
	var packed bytes.Buffer
	writer := compressors.Get().(*gzip.Writer)
	defer compressors.Put(writer)
	writer.Reset(&packed)
	_, err := writer.Write(data)
	err = errors.Join(err, writer.Close())
	return packed.Bytes(), err
}

// decompress returns up to limit bytes. With an error, they are those that came before the damage.
func decompress(packed []byte, limit int64) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(reader, limit))
}
