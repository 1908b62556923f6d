package iceberg

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
)

func (s *Service) newView(
	ctx context.Context, w *catalog.Writer, name catalog.Name, body []byte,
) (*metafile.File, error) {
	var request metadata.NewViewRequest
	err := json.Unmarshal(body, &request)
	if err != nil {
		return nil, catalog.Invalidf("invalid request: %w", err)
	}
	request.Location, err = s.locate(ctx, w, catalog.View, name, request.Location)
	if err != nil {
		return nil, err
	}
	if request.Version != nil {
		dropRevisions(request.Version)
	}
	view, err := metadata.NewView(request, time.Now())
	if err != nil {
		return nil, err
	}
	return s.metadata.NextView(view, "")
}

func (s *Service) commitView(ctx context.Context, caller catalog.Caller, change Change) (*Loaded, error) {
	commit, err := metadata.ParseViewCommit(change.Requirements, change.Updates)
	if err != nil {
		return nil, err
	}
	for _, version := range commit.AddedVersions() {
		dropRevisions(version)
	}
	apply := func(ctx context.Context, w *catalog.Writer) (*metafile.File, error) {
		entry, base, err := s.getFile(ctx, w, catalog.View, change.Name)
		if err != nil {
			return nil, err
		}
		view, err := commit.Apply(base.View, time.Now())
		if err != nil || view == base.View {
			return base, err
		}
		file, err := s.metadata.NextView(view, base.Location)
		if err == nil {
			err = cmp.Or(w.CheckWrite(catalog.View, change.Name), s.checkLocations(ctx, w, change.Name, base, file))
		}
		if err != nil {
			return nil, err
		}
		if err := s.metadata.Write(ctx, file); err != nil {
			return nil, err
		}
		entry.MetadataLocation = file.Location
		w.Describe(fmt.Sprintf("Change view %s", entry.Name), nil)
		return file, w.Put(ctx, *entry)
	}
	return s.write(ctx, caller, Target{Address: change.Address, Kind: catalog.View}, apply)
}

// dropRevisions keeps a view that was made in sales@dev from reading dev after it is merged.
func dropRevisions(version *metadata.ViewVersion) {
	for i, part := range version.DefaultNamespace {
		version.DefaultNamespace[i], _, _ = strings.Cut(part, "@")
	}
}

// throughNamespace lets a view that is loaded as sales@dev.v read the tables of sales@dev, if sales is
// where it looks for those that it does not qualify.
func throughNamespace(file *metafile.File, own, spelled catalog.Name) *metafile.File {
	view := *file.View
	view.Versions = slices.Clone(view.Versions)
	for i, version := range view.Versions {
		if catalog.Name(version.DefaultNamespace).Key() == own.Key() {
			view.Versions[i] = new(*version)
			view.Versions[i].DefaultNamespace = spelled
		}
	}
	return &metafile.File{Location: file.Location, View: &view, JSON: view.Marshal()}
}

// checkNoRevisions stands in for dropRevisions where the file is not Tarn's to change.
func checkNoRevisions(view *metadata.View) error {
	for _, version := range view.Versions {
		if namespace := catalog.Name(version.DefaultNamespace).String(); strings.Contains(namespace, "@") {
			return catalog.Invalidf(
				"the view's default namespace %.300s names a revision, which it would read on every branch: "+
					"create the view instead", namespace)
		}
	}
	return nil
}
