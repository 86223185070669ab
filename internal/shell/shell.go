// Package shell writes commands for a person to paste.
package shell

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

var plainWord = regexp.MustCompile(`^[\w@./=%,:-]+$`)

// Quote makes a text one word of a command on one line.
func Quote(text string) string {
	switch {
	case plainWord.MatchString(text):
		return text
	case strings.ContainsFunc(text, unicode.IsControl):
		// Go's escapes are those of the shell's $'...'.
		quoted := strconv.Quote(text)
		return "$'" + strings.ReplaceAll(quoted[1:len(quoted)-1], "'", `\'`) + "'"
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
