package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/check/internal/policy"
	"github.com/tarn-catalog/tarn/catalog/internal/webhook"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// Status is an outside system's word on a commit that is to be merged into a branch.
type Status = postgres.Status

// The states of a Status.
const (
	Pending = "pending"
	Success = "success"
	Failure = "failure"
)

const (
	maxStatuses         = 100
	maxDescriptionBytes = 1000
)

// CheckStatusName refuses what cannot name a status.
func CheckStatusName(name string) error {
	if !policy.Name.MatchString(name) {
		return catalog.Invalidf(
			"invalid name %.120q of a status: it must be 1 to 100 ASCII letters, digits and ._-/", name)
	}
	return nil
}

// Report sets a status. If the branch's check of that name has reporters, only they may. Otherwise it takes
// the right to merge there.
func (s *Service) Report(
	ctx context.Context, caller catalog.Caller, branch versioning.Revision, commit versioning.CommitID, status Status,
) error {
	switch err := CheckStatusName(status.Name); {
	case err != nil:
		return err
	case !slices.Contains([]string{Pending, Success, Failure}, status.State):
		return catalog.Invalidf("invalid state %.40q: it must be pending, success or failure", status.State)
	case len(status.Description) > maxDescriptionBytes || strings.ContainsRune(status.Description, 0):
		return catalog.Invalidf("invalid description: it must be text of at most %d bytes", maxDescriptionBytes)
	case status.URL != "" && webhook.CheckURL(status.URL) != nil:
		return catalog.Invalidf("%w", webhook.CheckURL(status.URL))
	}
	g, err := s.gate(ctx)
	if err != nil {
		return err
	}
	status.Name, status.Reporter = strings.ToLower(status.Name), caller.Author()
	checks := where(g.checksOf(branch.Start(), false), func(c *policy.Check) bool {
		return c.Reporters != nil && strings.EqualFold(c.Name, status.Name)
	})
	if len(checks) == 0 {
		err = s.config.Catalog.CheckPublish(ctx, caller, branch, nil)
	} else if caller.Principal == nil || !slices.Contains(checks[0].Reporters, status.Reporter) {
		err = catalog.Errorf(catalog.Forbidden, "%s may not report %s: only %s may",
			status.Reporter, status.Name, strings.Join(checks[0].Reporters, ", "))
	}
	if err != nil {
		return err
	}
	others, err := s.Statuses(ctx, branch.Start(), commit)
	if err != nil {
		return err
	}
	if len(others) >= maxStatuses && statusNamed(others, status.Name) == nil {
		return catalog.Errorf(catalog.TooLarge, "a commit has at most %d statuses", maxStatuses)
	}
	return s.config.DB.PutStatus(ctx, strings.ToLower(branch.Start()), commit[:], status)
}

// Statuses returns what was reported of a commit for a branch, by name.
func (s *Service) Statuses(ctx context.Context, branch string, commit versioning.CommitID) ([]Status, error) {
	return s.config.DB.Statuses(ctx, strings.ToLower(branch), commit[:])
}

func statusNamed(statuses []Status, name string) *Status {
	if i := slices.IndexFunc(statuses, func(s Status) bool { return strings.EqualFold(s.Name, name) }); i >= 0 {
		return &statuses[i]
	}
	return nil
}

// RequiredStatuses names those without which some changes cannot be merged into a branch.
func (s *Service) RequiredStatuses(ctx context.Context, branch string, changes []catalog.Change) ([]string, error) {
	var names []string
	g, err := s.gate(ctx)
	for _, c := range g.checksOf(branch, false) {
		covers := func(change catalog.Change) bool {
			return c.Covers(change.Entry().Name) || change.From != nil && c.Covers(change.From.Name)
		}
		if c.Kind == policy.Status && c.Severity == policy.Fail && slices.ContainsFunc(changes, covers) {
			names = append(names, strings.ToLower(c.Name))
		}
	}
	return names, err
}

func (r *runner) checkStatuses(ctx context.Context, changes []catalog.Change, tables []*changedTable) error {
	checks := where(r.checks, func(c *policy.Check) bool {
		return c.Kind == policy.Status && len(coveredBy(c, tables)) > 0
	})
	if len(checks) == 0 {
		return nil
	}
	source := r.publication.Source
	if r.publication.IsUndo {
		// What the branch itself has been needs nobody's word again.
		if isOwn, err := r.config.Catalog.InLog(ctx, r.start.Commit.ID, source); isOwn || err != nil {
			return err
		}
	}
	statuses, err := r.Statuses(ctx, r.run.Branch, source.ID)
	if err != nil {
		return err
	}
	changed := changedNames(changes)
	for _, c := range checks {
		found := broken("nothing has been reported for %s: open a merge request", source.ID.Short())
		status := statusNamed(statuses, c.Name)
		if status != nil && (c.Reporters == nil || slices.Contains(c.Reporters, status.Reporter)) {
			message := fmt.Sprintf("%s reports %s for %s: %s",
				status.Reporter, status.State, source.ID.Short(), status.Description)
			found = finding{isBroken: status.State != Success, message: strings.TrimSuffix(message, ": ")}
		}
		found.reads = changed // a description may tell of any of them
		if err := r.add(ctx, c, nil, found, nil); err != nil {
			return err
		}
	}
	return nil
}

// changedNames returns the old and new names of what a write changes in namespaces.
func changedNames(changes []catalog.Change) (names []catalog.Name) {
	for _, change := range changes {
		for _, entry := range entriesOf(change) {
			if len(entry.Name) > 1 {
				names = append(names, entry.Name)
			}
		}
	}
	return slices.CompactFunc(names, slices.Equal)
}
