package historyfile

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxBytes is the largest file, both before and after it is decompressed.
const maxBytes = 64 << 20

var errTooLarge = fmt.Errorf("the file is larger than %d MiB: export fewer days, fewer columns or a longer step", maxBytes>>20)

// A Text is a file in UTF-8, with "\n" at the ends of its lines.
type Text string

// Load takes in a file, which may be gzipped. It is UTF-8 unless a byte-order mark says otherwise, and any other byte becomes U+FFFD.
func Load(source io.Reader) (Text, error) {
	data, err := readAll(source, nil)
	if err == nil && bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		data, err = readAll(gzip.NewReader(bytes.NewReader(data)))
	}
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	}
	// Files that were joined have a byte-order mark at each seam.
	switch text := strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(string(data)); {
	case err != nil:
		return "", err
	case strings.Contains(text, "\x00"):
		return "", errors.New("the file is not text, or is a workbook: save the sheet as CSV in UTF-8")
	case strings.TrimSpace(text) == "":
		return "", errors.New("the file is empty: export it again")
	default:
		return Text(text), nil
	}
}

func readAll(source io.Reader, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(source, maxBytes+1))
	if len(data) > maxBytes {
		return nil, errTooLarge
	}
	return data, err
}
