package otherlog

import (
	"bytes"
	"regexp"
	"slices"
)

var brokenWords = [][]byte{[]byte("GPU is lost"), []byte("GPU requires reset"), []byte("GPU has fallen off the bus"), []byte("Unable to determine the device handle")}

// SaysBroken reports whether text has the driver's words for a GPU that it cannot reach.
func SaysBroken(text []byte) bool {
	return len(text) >= len(brokenWords[0]) && bytes.Contains(text, []byte("GPU")) &&
		slices.ContainsFunc(brokenWords, func(words []byte) bool { return bytes.Contains(text, words) })
}

// IsDriverMessage reports whether a line is what nvidia-smi prints in place of readings.
func IsDriverMessage(line []byte) bool {
	return SaysBroken(line) || bytes.Contains(line, []byte("NVIDIA-SMI has failed")) || bytes.Contains(line, []byte("Failed to initialize NVML"))
}

var (
	namedIndex = regexp.MustCompile(`GPU ?(\d+):? `)
	namedBus   = regexp.MustCompile(`[[:xdigit:]]{4,8}:[[:xdigit:]]{2}:[[:xdigit:]]{2}\.\d`)
)

// NamedGPU returns the index and the bus id that a message gives; either may be empty.
func NamedGPU(message []byte) (index, busID string) {
	if m := namedIndex.FindSubmatch(message); m != nil {
		index = string(m[1])
	}
	return index, string(namedBus.Find(message))
}
