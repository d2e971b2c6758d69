package words

// Memory spells MiB, from 2,048 on as GiB.
func Memory(mib float64) string {
	if mib >= 2048 {
		return Number(mib/1024) + " GiB"
	}
	return Number(mib) + " MiB"
}
