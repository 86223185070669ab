package historyfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// A node is a value of JSON. What it does not hold is zero, so a value of an unexpected type counts as absent.
type node struct {
	// text is a string, a number or a boolean.
	text string
	list []node
	// members have their keys in lower case.
	members map[string]node
}

// maxDepth is several times that of any metric store's reply.
const maxDepth = 50

// readNode goes by tokens, as an UnmarshalJSON would scan each value once for every level above it.
func readNode(stream *json.Decoder, depth int) (n node, err error) {
	token, err := stream.Token()
	switch {
	case err != nil || token == nil:
		return n, err
	case depth > maxDepth:
		return n, fmt.Errorf("it is nested more than %d deep", maxDepth)
	case token == json.Delim('['):
		for n.list = []node{}; err == nil && stream.More(); {
			var item node
			item, err = readNode(stream, depth+1)
			n.list = append(n.list, item)
		}
	case token == json.Delim('{'):
		for n.members = map[string]node{}; err == nil && stream.More(); {
			var key node
			if key, err = readNode(stream, depth); err == nil {
				n.members[strings.ToLower(key.text)], err = readNode(stream, depth+1)
			}
		}
	default:
		return node{text: fmt.Sprint(token)}, nil
	}
	if err == nil {
		_, err = stream.Token()
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func (n node) isNested() bool { return n.list != nil || n.members != nil }

// name reads both "name": "cpu" and "name": {"value": "cpu"}.
func (n node) name() string { return n.members["name"].text + n.members["name"].members["value"].text }

// A field is a member at some depth, and an object only at the deepest. Its path holds the keys that lead to it, as "interval.endtime".
type field struct {
	path, key string
	node
}

func (n node) fields(depth int) (all []field) {
	for _, key := range slices.Sorted(maps.Keys(n.members)) {
		if n.members[key].members == nil || depth == 1 {
			all = append(all, field{key, key, n.members[key]})
			continue
		}
		for _, inner := range n.members[key].fields(depth - 1) {
			all = append(all, field{key + "." + inner.path, inner.key, inner.node})
		}
	}
	return all
}
