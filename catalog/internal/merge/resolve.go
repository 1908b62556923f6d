package merge

import (
	"context"
	"fmt"

	"github.com/tarn-catalog/tarn/catalog"
)

func (a *attempt) resolveAll(context.Context) error {
	for _, it := range a.items {
		if it.take == nil {
			it.result = it.Source
			if it.BasesDisagree || !it.Base.Equal(it.Target) {
				it.conflict = fmt.Sprintf("both %s and %s changed it", a.origin.name, a.branch)
			}
		}
		if choice := it.choice(); choice != nil && (it.take != nil || it.conflict != "") {
			it.result, it.conflict = map[bool]*catalog.Entry{true: it.Source, false: it.Target}[choice.Source], ""
		}
	}
	return nil
}
