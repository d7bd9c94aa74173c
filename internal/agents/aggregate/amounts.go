package aggregate

// Amounts implements [agent.Adjuster].
func (a *aggregator) Amounts() (names []string) {
	if a.layout == nil { // its input is at fault
		return nil
	}
	for i := range a.columns {
		if c := &a.columns[i]; c.isAmount() {
			names = append(names, c.result.Name)
		}
	}
	return names
}
