package icebergrest

import (
	"encoding/json"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg"
)

func (e entryRoutes) create(r *request) error {
	var body struct {
		Name   string `json:"name"`
		Staged bool   `json:"stage-create"`
	}
	if err := r.decode(&body); err != nil {
		return err
	}
	at, err := e.childAddress(r, body.Name)
	if err != nil {
		return err
	}
	if body.Staged && e.kind == catalog.Table {
		return r.sendLoaded(e.Iceberg.StageTable(r.ctx, r.caller, r.target(e.kind, at), r.body))
	}
	return r.sendLoaded(e.Iceberg.Create(r.ctx, r.caller, r.target(e.kind, at), r.body))
}

type commitBody struct {
	Identifier   *identifier     `json:"identifier"`
	Requirements json.RawMessage `json:"requirements"`
	Updates      json.RawMessage `json:"updates"`
}

func (b commitBody) changeAt(at catalog.Address) (iceberg.Change, error) {
	if b.Updates == nil || string(b.Updates) == "null" {
		return iceberg.Change{}, errMissingField("updates")
	}
	return iceberg.Change{Address: at, Requirements: b.Requirements, Updates: b.Updates}, nil
}

// commit changes the table or view in the path. The body may name it too, and then a revision that only
// the body gives counts.
func (e entryRoutes) commit(r *request) error {
	var body commitBody
	if err := r.decode(&body); err != nil {
		return err
	}
	at, spelled, err := e.pathAddress(r)
	if err == nil && body.Identifier != nil {
		at, err = reconcile(spelled, at, body.Identifier)
	}
	if err != nil {
		return err
	}
	change, err := body.changeAt(at)
	if err != nil {
		return err
	}
	return r.sendLoaded(e.Iceberg.Commit(r.ctx, r.caller, e.kind, change))
}

// reconcile checks that a commit's path, spelled so and resolved to inPath, agrees with its body.
func reconcile(spelled []string, inPath catalog.Address, id *identifier) (catalog.Address, error) {
	name, rev, err := catalog.SplitRevision(id.parts(), inPath.Revision)
	if err != nil {
		return inPath, err
	}
	// Some clients put their own name for the catalog before the namespace.
	if extra := len(name) - len(inPath.Name); extra < 0 || name[extra:].Key() != inPath.Name.Key() {
		return inPath, catalog.Invalidf("the path names %s and the body names %s", inPath.Name, name)
	}
	_, inPath.Revision, err = catalog.SplitRevision(spelled, rev)
	if err != nil {
		return inPath, err
	}
	return inPath, iceberg.SameBranch(inPath, catalog.Address{Revision: rev, Name: name})
}

func (d *door) commitTransaction(r *request) error {
	var body struct {
		Changes []commitBody `json:"table-changes"`
	}
	if err := r.decode(&body); err != nil {
		return err
	}
	changes := make([]iceberg.Change, len(body.Changes))
	for i, commit := range body.Changes {
		at, err := r.addressOf("identifier", commit.Identifier)
		if err != nil {
			return err
		}
		changes[i], err = commit.changeAt(at)
		if err != nil {
			return err
		}
	}
	return r.sendDone(d.Iceberg.CommitTables(r.ctx, r.caller, changes))
}

func (d *door) unregisterTable(r *request) error {
	at, _, err := d.pathAddress(r)
	if err != nil {
		return err
	}
	return r.sendLoaded(d.Iceberg.Unregister(r.ctx, r.caller, at))
}

// reportMetrics logs an engine's report of a scan or commit, at debug level.
func (d *door) reportMetrics(r *request) error {
	var report struct {
		Type    string          `json:"report-type"`
		Metrics json.RawMessage `json:"metrics"`
	}
	if err := r.decode(&report); err != nil {
		return err
	}
	if report.Type == "" {
		return errMissingField("report-type")
	}
	entry, err := d.pathEntry(r, catalog.Table)
	if err == nil {
		d.Logger.Debug("engine report", "table", entry.Name, "type", report.Type, "metrics", string(report.Metrics))
	}
	return r.sendDone(err)
}
