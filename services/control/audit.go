package control

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"iter"
	"path/filepath"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/durable"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/wire"
	"github.com/weir/weir/pkg/client"
)

func auditFilter(p client.Place, page store.Page) store.AuditFilter {
	filter := store.AuditFilter{Page: page}
	filter.Place, filter.Span = placeOf(p)
	return filter
}

func (s *Service) audits(ctx context.Context, q client.AuditQuery, page store.Page) iter.Seq2[client.Audit, error] {
	return describeEach(s.Store.Audits(ctx, auditFilter(q.Place, page)), func(a batch.Audit) client.Audit { return describeAudit(a, q.Verify) })
}

// describeAudit takes an output that is gone for one that its reader has taken.
func describeAudit(stored batch.Audit, verify bool) client.Audit {
	audit := wire.Audit(stored)
	for i := range audit.Outputs {
		output := &audit.Outputs[i]
		if !verify || output.SHA256 == "" || !filepath.IsAbs(output.Location) {
			continue
		}
		switch checksum, err := durable.Checksum(output.Location); {
		case errors.Is(err, fs.ErrNotExist):
			output.Verdict = "gone"
		case err != nil:
			audit.Fault = cmp.Or(audit.Fault, "cannot verify: "+err.Error())
		case checksum == output.SHA256:
			output.Verdict = "same"
		default:
			output.Verdict = "changed"
			audit.Fault = cmp.Or(audit.Fault, output.Location+" has been changed")
		}
	}
	return audit
}
