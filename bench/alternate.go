package main

import (
	"context"
	"fmt"
	"slices"
)

// pairing holds the best runs of the main job and of another, and the sorted ratios of their times.
type pairing struct {
	main, other usage
	ratios      []float64
}

// alternate runs the main job and another by turns, so that both meet the same load.
func (r rating) alternate(ctx context.Context, runs int, job func() (usage, error)) (p pairing, _ error) {
	for range runs {
		main, err := r.afresh(ctx, "rates.csv")
		if err != nil {
			return p, err
		}
		other, err := job()
		if err != nil {
			return p, err
		}
		p.main = p.main.with(main)
		p.other = p.other.with(other)
		p.ratios = append(p.ratios, other.Elapsed.Seconds()/main.Elapsed.Seconds())
	}
	slices.Sort(p.ratios)
	return p, nil
}

func (p pairing) String() string {
	return fmt.Sprintf("%s, or %.2f times as long (from %.2f to %.2f)", p.other, p.ratios[len(p.ratios)/2], p.ratios[0], p.ratios[len(p.ratios)-1])
}
