package historyfile

import (
	"encoding/json"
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

func (n *node) UnmarshalJSON(raw []byte) (err error) {
	switch raw[0] {
	case '"':
		err = json.Unmarshal(raw, &n.text)
	case '[':
		err = json.Unmarshal(raw, &n.list)
	case '{':
		var written map[string]node
		n.members, err = map[string]node{}, json.Unmarshal(raw, &written)
		for key, member := range written {
			n.members[strings.ToLower(key)] = member
		}
	default:
		n.text = strings.TrimPrefix(string(raw), "null")
	}
	return err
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
