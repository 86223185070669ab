package historyfile

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// maxBytes is the largest file, both before and after it is decompressed.
const maxBytes = 64 << 20

var errTooLarge = fmt.Errorf("the file is larger than %d MiB: export fewer days, fewer columns or a longer step", maxBytes>>20)

// readText returns a file as UTF-8, with "\n" at the ends of its lines.
func readText(source io.Reader) (string, error) {
	data, err := readLimited(source)
	if err != nil {
		return "", err
	}
	if bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		if data, err = gunzip(data); err != nil {
			return "", fmt.Errorf("decompress: %w", err)
		}
	}
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) || bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")) {
		return "", errors.New("the file is a workbook or an archive: save the sheet as CSV")
	}
	if from := encodingOf(data); from != nil {
		if data, err = from.NewDecoder().Bytes(data); err != nil {
			return "", fmt.Errorf("decode the text: %w; save it as UTF-8", err)
		}
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return "", errors.New("the file is not text: save it as CSV")
	}
	// Files that were joined have a byte-order mark at each seam.
	text := strings.ReplaceAll(string(data), "\ufeff", "")
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	if strings.TrimSpace(text) == "" {
		return "", errors.New("the file is empty: export it again")
	}
	return unfence(text), nil
}

func readLimited(source io.Reader) ([]byte, error) {
	var data bytes.Buffer
	if file, ok := source.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			if info.Size() > maxBytes {
				return nil, errTooLarge
			}
			data.Grow(int(info.Size()) + bytes.MinRead)
		}
	}
	if _, err := data.ReadFrom(io.LimitReader(source, maxBytes+1)); err != nil {
		return nil, err
	}
	if data.Len() > maxBytes {
		return nil, errTooLarge
	}
	return data.Bytes(), nil
}

func gunzip(data []byte) ([]byte, error) {
	plain, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return readLimited(plain)
}

// encodingOf returns nil for UTF-8. Digits are the same in all the legacy code pages, so any of them will do.
func encodingOf(data []byte) encoding.Encoding {
	switch {
	case len(data) < 2:
		return nil
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case !utf8.Valid(data):
		return charmap.Windows1252
	}
	return nil
}

// unfence takes off the Markdown fence around text that was copied from a chat, and keeps the line numbers.
func unfence(text string) string {
	fence, body, _ := strings.Cut(text, "\n")
	if !strings.HasPrefix(fence, "```") {
		return text
	}
	return "\n" + strings.TrimSuffix(strings.TrimRight(body, " \n"), "```")
}
