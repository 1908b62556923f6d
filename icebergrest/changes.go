package icebergrest

import (
	"encoding/json"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg"
)

type createBody struct {
	Name   string `json:"name"`
	Staged bool   `json:"stage-create"`
}

func (d *door) decodeCreate(r *request) (body createBody, at iceberg.Address, err error) {
	if err = r.decode(&body); err == nil {
		at, err = d.childAddress(r, body.Name)
	}
	return body, at, err
}

func (d *door) createTable(r *request) error {
	body, at, err := d.decodeCreate(r)
	if err != nil {
		return err
	}
	if body.Staged {
		return d.sendWithCredentials(r, at)(d.Iceberg.StageTable(r.ctx, r.caller, at, r.body))
	}
	return d.sendWithCredentials(r, at)(d.Iceberg.CreateTable(r.ctx, r.caller, at, r.body))
}

func (d *door) createView(r *request) error {
	_, at, err := d.decodeCreate(r)
	if err != nil {
		return err
	}
	return r.sendLoaded(d.Iceberg.CreateView(r.ctx, r.caller, at, r.body))
}

type commitBody struct {
	Identifier   *identifier     `json:"identifier"`
	Requirements json.RawMessage `json:"requirements"`
	Updates      json.RawMessage `json:"updates"`
}

func (b commitBody) changeAt(at iceberg.Address) (iceberg.Change, error) {
	if b.Updates == nil || string(b.Updates) == "null" {
		return iceberg.Change{}, errMissingField("updates")
	}
	return iceberg.Change{Address: at, Requirements: b.Requirements, Updates: b.Updates}, nil
}

// decodeCommit reads a commit to the table or view in the path. The body may name it too, and then
// a revision that only the body gives counts.
func (d *door) decodeCommit(r *request) (iceberg.Change, error) {
	var body commitBody
	if err := r.decode(&body); err != nil {
		return iceberg.Change{}, err
	}
	spelled, err := d.pathName(r)
	if err != nil {
		return iceberg.Change{}, err
	}
	at, err := r.address(spelled)
	if err == nil && body.Identifier != nil {
		at, err = reconcile(spelled, at, body.Identifier)
	}
	if err != nil {
		return iceberg.Change{}, err
	}
	return body.changeAt(at)
}

// reconcile checks that a commit's path, spelled so and resolved to inPath, agrees with its body.
func reconcile(spelled []string, inPath iceberg.Address, id *identifier) (iceberg.Address, error) {
	name, rev, err := catalog.SplitRevision(id.parts(), inPath.Revision)
	if err != nil {
		return inPath, err
	}
	// Some clients put their own name for the catalog before the namespace.
	if extra := len(name) - len(inPath.Name); extra < 0 || name[extra:].Key() != inPath.Name.Key() {
		return inPath, catalog.Errorf(catalog.Invalid, "the path names %s and the body names %s", inPath.Name, name)
	}
	_, inPath.Revision, err = catalog.SplitRevision(spelled, rev)
	if err != nil {
		return inPath, err
	}
	return inPath, iceberg.SameBranch(inPath, iceberg.Address{Revision: rev, Name: name})
}

func (d *door) commitTable(r *request) error {
	change, err := d.decodeCommit(r)
	if err != nil {
		return err
	}
	return r.sendLoaded(d.Iceberg.CommitTable(r.ctx, r.caller, change))
}

func (d *door) commitView(r *request) error {
	change, err := d.decodeCommit(r)
	if err != nil {
		return err
	}
	return r.sendLoaded(d.Iceberg.CommitView(r.ctx, r.caller, change))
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
		if changes[i], err = commit.changeAt(at); err != nil {
			return err
		}
	}
	return r.sendDone(d.Iceberg.CommitTables(r.ctx, r.caller, changes))
}

func (d *door) unregisterTable(r *request) error {
	at, err := d.pathAddress(r)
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
