package control

import (
	"context"
	"strings"

	"github.com/weir/weir/pkg/client"
)

func (s *Service) discard(ctx context.Context, d client.Discard) (discarded int64, err error) {
	if strings.TrimSpace(d.Reason) == "" {
		return 0, invalid("a discard needs a reason")
	}
	err = s.AsPreviewed(ctx, client.ActionDiscard, d.Select, func(chosen client.Selection) error {
		filter, err := s.pin(ctx, chosen)
		if err != nil {
			return err
		}
		if err := s.free(ctx, filter, toChange); err != nil {
			return err
		}
		discarded, err = s.Store.Discard(ctx, filter, newChange(ctx, "discarded", d.Reason))
		if err != nil || discarded == 0 {
			return err
		}
		return s.changed(ctx, about{}, "discarded %d entries: %s", discarded, d.Reason)
	})
	return discarded, err
}
