// Package ranges expands the likes of 0-3 in a list of GPUs.
package ranges

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// An index has at most two digits: 12345678-1234 is the start of a UUID.
var pattern = regexp.MustCompile(`^(\d\d?) *[-–] *(\d\d?)$`)

// Expand replaces each range by its indexes, and trims the other names.
func Expand(names []string) ([]string, error) {
	var expanded []string
	for _, name := range names {
		name = strings.TrimSpace(name)
		ends := pattern.FindStringSubmatch(name)
		if ends == nil {
			expanded = append(expanded, name)
			continue
		}
		first, _ := strconv.Atoi(ends[1])
		last, _ := strconv.Atoi(ends[2])
		if first > last {
			return nil, fmt.Errorf("the range of GPUs %s runs backwards; write %d-%d", name, last, first)
		}
		for i := first; i <= last; i++ {
			expanded = append(expanded, strconv.Itoa(i))
		}
	}
	return expanded, nil
}
