// Package jsonlimit bounds the lists in JSON before it is decoded. Any tenant can write a ConfigMap, and two bytes of
// a list become hundreds in memory, so a check after decoding would come too late for the parts that all tenants share.
package jsonlimit

import (
	"bytes"
	"encoding/json"
	"fmt"
)

const (
	// defaultLimit is the limit on the entries of any list or object that has none of its own.
	defaultLimit = 500
	maxDepth     = 20
)

// Limits holds the most entries of a list, by its key. A key is also matched whatever its case, as the decoder does.
type Limits map[string]int

// Unmarshal is json.Unmarshal for a text that passes Check.
func Unmarshal[T any](data []byte, limits Limits, into *T) error {
	if err := Check(data, limits); err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// Check refuses a text in which a list or an object has too many entries. Malformed text is left to the decoder.
func Check(data []byte, limits Limits) error {
	type container struct {
		key           []byte
		commas, limit int
	}
	var open []container
	var lastString []byte
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			end := closingQuote(data, i)
			lastString, i = data[i+1:end], end
		case len(open) > maxDepth:
			return fmt.Errorf("it is nested more than %d deep", maxDepth)
		case c == '[':
			open = append(open, container{key: lastString, limit: limits.of(lastString)})
			lastString = nil
		case c == '{':
			open = append(open, container{key: lastString, limit: defaultLimit})
		case len(open) == 0:
		case c == ']' || c == '}':
			open, lastString = open[:len(open)-1], nil
		case c == ',':
			inner := &open[len(open)-1]
			inner.commas, lastString = inner.commas+1, nil
			if inner.commas >= inner.limit {
				return fmt.Errorf("%.40q has more than the limit of %d entries", inner.key, inner.limit)
			}
		}
	}
	return nil
}

func (l Limits) of(key []byte) int {
	for name, limit := range l {
		if bytes.EqualFold(key, []byte(name)) {
			return limit
		}
	}
	return defaultLimit
}

func closingQuote(data []byte, opening int) int {
	for i := opening + 1; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			return i
		}
	}
	return len(data)
}
