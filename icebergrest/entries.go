package icebergrest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg"
)

// entryRoutes are the endpoints that work alike for each kind of entry.
type entryRoutes struct {
	*door
	kind catalog.Kind
}

func (e entryRoutes) list(r *request) error {
	namespace, err := e.pathName(r)
	if err != nil {
		return err
	}
	names, next, err := e.page(r, e.kind, namespace)
	if err != nil {
		return err
	}
	return r.sendIdentifiers(namespace, names, next)
}

func (r *request) sendIdentifiers(namespace, names []string, next *string) error {
	identifiers := make([]identifier, len(names))
	for i, name := range names {
		identifiers[i] = identifier{Namespace: namespace, Name: name}
	}
	return r.JSON(http.StatusOK, map[string]any{"identifiers": identifiers, "next-page-token": next})
}

func (e entryRoutes) exists(r *request) error {
	_, err := e.pathEntry(r, e.kind)
	return r.sendDone(err)
}

func (e entryRoutes) load(r *request) error {
	at, spelled, err := e.pathAddress(r)
	if err != nil {
		return err
	}
	var options iceberg.LoadOptions
	namespace := catalog.Name(spelled).Parent()
	if e.kind == catalog.View && namespace.Key() != at.Name.Parent().Key() {
		options.Namespace = namespace
	}
	switch mode := r.QueryParam("snapshots"); strings.ToLower(mode) {
	case "", "all":
	case "refs":
		options.ReferencedSnapshotsOnly = true
	default:
		return catalog.Invalidf("invalid snapshots=%.40q: it must be all or refs", mode)
	}
	loaded, err := e.Iceberg.Load(r.ctx, r.caller, r.target(e.kind, at), options)
	if err != nil {
		return err
	}
	if loaded.Credentials != nil { // those that the client has may be about to expire
		return r.sendLoaded(loaded, nil)
	}
	for known := range strings.SplitSeq(r.Request().Header.Get("If-None-Match"), ",") {
		if strings.Trim(strings.TrimPrefix(strings.TrimSpace(known), "W/"), `"`) == loaded.Fingerprint {
			r.setETag(loaded)
			return r.NoContent(http.StatusNotModified)
		}
	}
	return r.sendLoaded(loaded, nil)
}

// drop ignores purgeRequested: other branches and history need the files.
func (e entryRoutes) drop(r *request) error {
	at, _, err := e.pathAddress(r)
	if err != nil {
		return err
	}
	return r.sendDone(e.Iceberg.Drop(r.ctx, r.caller, e.kind, at))
}

func (e entryRoutes) rename(r *request) error {
	var body struct{ Source, Destination *identifier }
	if err := r.decode(&body); err != nil {
		return err
	}
	from, err := r.addressOf("source", body.Source)
	if err != nil {
		return err
	}
	to, err := r.addressOf("destination", body.Destination)
	if err != nil {
		return err
	}
	return r.sendDone(e.Iceberg.Rename(r.ctx, r.caller, e.kind, from, to))
}

func (e entryRoutes) register(r *request) error {
	var body struct {
		Name      string `json:"name"`
		Location  string `json:"metadata-location"`
		Overwrite bool   `json:"overwrite"`
	}
	if err := r.decode(&body); err != nil {
		return err
	}
	if body.Location == "" {
		return errMissingField("metadata-location")
	}
	at, err := e.childAddress(r, body.Name)
	if err != nil {
		return err
	}
	return r.sendLoaded(e.Iceberg.Register(r.ctx, r.caller, r.target(e.kind, at), body.Location, body.Overwrite))
}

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

// reportMetrics passes on an engine's report of a scan, and logs that or a commit's at debug level.
func (d *door) reportMetrics(r *request) error {
	var report struct {
		iceberg.Scan
		Type    string          `json:"report-type"`
		Metrics json.RawMessage `json:"metrics"`
	}
	if err := r.decode(&report); err != nil {
		return err
	}
	if report.Type == "" {
		return errMissingField("report-type")
	}
	at, _, err := d.pathAddress(r)
	if err != nil {
		return err
	}
	entry, err := d.Iceberg.ReportScan(r.ctx, r.caller, at, report.Scan)
	if err == nil {
		d.Logger.Debug("engine report", "table", entry.Name, "type", report.Type, "metrics", string(report.Metrics))
	}
	return r.sendDone(err)
}

func (r *request) sendDone(err error) error {
	if err != nil {
		return err
	}
	return r.NoContent(http.StatusNoContent)
}

func (r *request) setETag(loaded *iceberg.Loaded) {
	if loaded.Fingerprint != "" {
		r.Response().Header().Set("ETag", `"`+loaded.Fingerprint+`"`)
	}
}

func (r *request) target(kind catalog.Kind, at catalog.Address) iceberg.Target {
	delegation := r.Request().Header.Get("X-Iceberg-Access-Delegation")
	return iceberg.Target{Address: at, Kind: kind, WantsCredentials: strings.Contains(delegation, "vended-credentials")}
}

// sendLoaded splices the metadata in, which is too large to encode again for every reply.
func (r *request) sendLoaded(loaded *iceberg.Loaded, err error) error {
	if err != nil {
		return err
	}
	head, tail := []byte(`{"metadata":`), []byte(`}`)
	if loaded.MetadataLocation != "" {
		location, _ := json.Marshal(loaded.MetadataLocation) // a string cannot fail
		head = fmt.Appendf(nil, `{"metadata-location":%s,"metadata":`, location)
	}
	if loaded.Credentials != nil {
		config, _ := json.Marshal(loaded.Credentials) // strings cannot fail
		tail = fmt.Appendf(nil, `,"config":%s}`, config)
		r.Response().Header().Set(echo.HeaderCacheControl, "no-store")
	}
	r.setETag(loaded)
	header := r.Response().Header()
	header.Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
	header.Set(echo.HeaderContentLength, strconv.Itoa(len(head)+len(loaded.Metadata)+len(tail)))
	for _, part := range [][]byte{head, loaded.Metadata, tail} {
		if _, err := r.Response().Write(part); err != nil {
			return err
		}
	}
	return nil
}
