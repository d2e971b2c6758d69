package otherlog

import (
	"bytes"
	"regexp"
)

// Advice says how to make a log that can be read.
const Advice = "record with tracker, or with nvidia-smi --query-gpu=timestamp,uuid,memory.used,power.draw,utilization.gpu --format=csv -l 10"

// A terminal is sent only the characters that change, so a capture has no whole readings.
var terminalCapture = regexp.MustCompile(`\x1b\[\?1049h|(?s:Every \d+[.,]\d+s:.*\x1b\[\d+;\d+H)`)

// IsTerminalCapture reports whether text is what watch or its like sent to a screen.
func IsTerminalCapture(text []byte) bool {
	return bytes.Contains(text, []byte("\x1b[")) && terminalCapture.Match(text)
}

// unread are the kinds of output that people bring and the reader does not take, by what gives them away.
var unread = []struct{ pattern, what string }{
	{`(?m)^\S*\[\d+\].*\|.*\d+ ?['°]C.*\|.*/.*MB|"query_time"`, "gpustat's output"},
	{`(?m)DCGM_FI_|^# ?(?:Entity|GPU +[A-Z]{4,5} )`, "DCGM's output"},
	{`NVSMI LOG|<nvidia_smi_log>`, "the output of nvidia-smi -q"},
	{`(?m)\|.*\d+MiB / +\d+MiB`, "a part of nvidia-smi's table, without the lines above it that name the GPU and the time"},
	{`ROCm System Management|ROCM-SMI|AMD-SMI`, "about AMD's GPUs"},
	{`\A\s*(?:\[\s*)?\{\s*"`, "JSON"},
}

// Recognise says what text is, if it is of a known kind that is not read.
func Recognise(text []byte) (what string, found bool) {
	for _, kind := range unread {
		if regexp.MustCompile(kind.pattern).Match(text) {
			return kind.what, true
		}
	}
	return "", false
}
