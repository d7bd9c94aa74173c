package match

import "github.com/weir/weir/pkg/agent"

// FactoryWith makes agents whose pages and sittings have other sizes.
func FactoryWith(page, sitting int) agent.Factory {
	return agent.Define("match", func(s Settings) *matcher { return &matcher{settings: s, sizes: sizes{page, page, sitting}} })
}
