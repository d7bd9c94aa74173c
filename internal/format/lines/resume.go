package lines

import (
	"encoding/json"
	"fmt"
)

// Save returns the stored form of a reader's state: a plain struct that embeds [State].
func Save(state any) []byte {
	stored, _ := json.Marshal(state) // a plain struct cannot fail
	return stored
}

// Restore is the reverse of [Save]. With nothing stored it leaves state as it is.
func Restore(stored []byte, state any) error {
	if len(stored) == 0 {
		return nil
	}
	if err := json.Unmarshal(stored, state); err != nil {
		return fmt.Errorf("the decoder's stored state is damaged: %w", err)
	}
	return nil
}
