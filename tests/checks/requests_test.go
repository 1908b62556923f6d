package checks

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/access"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func (l *lake) open(request client.NewReview) client.Review {
	l.t.Helper()
	request.Source, request.Target = "etl", "main"
	opened, err := l.API.OpenReview(l.t.Context(), request)
	require.NoError(l.t, err)
	return opened
}

func (l *lake) report(by *stack.Client, id int64, name, state string) error {
	_, err := by.API.ReportStatus(l.t.Context(), id, client.StatusReport{Commit: l.Head("etl").ID, Name: name, State: state})
	return err
}

func (l *lake) await(id int64, isThere func(client.Review) bool) (request client.Review) {
	l.t.Helper()
	require.Eventually(l.t, func() bool {
		request, _ = l.API.Review(l.t.Context(), id)
		return isThere(request)
	}, patience, 10*time.Millisecond)
	return request
}

func TestANewCommitResetsTheStatuses(t *testing.T) {
	l := start(t, "name: dbt, status: {}")
	l.etl.Append(`{"id":2}`)
	l.stopped("etl", "nothing has been reported")
	opened := l.open(client.NewReview{Require: []string{"sign-off"}, Message: "Publish"})
	require.NoError(t, l.report(l.Client, opened.ID, "dbt", "success"))
	_, err := l.API.MergeReview(t.Context(), opened.ID)
	failure(t, err, "waits for sign-off (missing)")

	l.etl.Append(`{"id":3}`)
	_, err = l.API.ReportStatus(t.Context(), opened.ID, client.StatusReport{Commit: opened.SourceCommit, Name: "sign-off", State: "success"})
	require.ErrorContains(t, err, "test its new head")
	require.NoError(t, l.report(l.Client, opened.ID, "sign-off", "success"))
	_, err = l.API.MergeReview(t.Context(), opened.ID)
	failure(t, err, "waits for dbt (missing)")
	l.main.Has(1)

	require.NoError(t, l.report(l.Client, opened.ID, "dbt", "success"))
	result, err := l.API.MergeReview(t.Context(), opened.ID)
	require.NoError(t, err)
	require.Equal(t, "Publish", result.Commit.Message)
	l.main.Has(1, 2, 3)
	_, err = l.API.CloseReview(t.Context(), opened.ID)
	require.ErrorContains(t, err, "is merged")
}

func TestARequestMergesItselfOnceAmongSeveralServers(t *testing.T) {
	l := start(t, keys)
	l.Another()
	l.etl.Append(`{"id":2}`)
	id := l.open(client.NewReview{Require: []string{"ci"}, Auto: true, Squash: true}).ID
	require.NoError(t, l.report(l.Client, id, "ci", "success"))
	require.Contains(t, l.await(id, func(r client.Review) bool { return r.Failure != "" }).Failure, "checks failed")

	l.etl.Delete(2).Append(`{"id":3,"key":"c"}`)
	require.NoError(t, l.report(l.Client, id, "ci", "failure"))
	l.main.Has(1)
	require.NoError(t, l.report(l.Client, id, "ci", "success"))
	merged := l.await(id, func(r client.Review) bool { return r.State == "merged" })
	require.Equal(t, l.Head("main").ID, merged.Commit)
	l.main.Has(1, 3)
	require.Len(t, stack.Collect(t, l.API.CheckRuns(t.Context(), "main")), 2)
}

func TestARequestDoesNotMergeANewBranchOfTheSameName(t *testing.T) {
	l := start(t, "")
	l.etl.Append(`{"id":2}`)
	id := l.open(client.NewReview{Require: []string{"ci"}, Auto: true}).ID
	_, err := l.API.DeleteRef(t.Context(), client.Branch, "etl")
	require.NoError(t, err)
	l.fork("etl").Append(`{"id":666}`)
	l.await(id, func(r client.Review) bool { return r.State == "closed" })
	l.main.Has(1)
}

func TestRightsOnChecksAndRequests(t *testing.T) {
	t.Parallel()
	l := startWith(t, stack.Config{Access: access.Config{Required: true}}, keys+"\nname: ci, status: {reporters: robot}", plainColumns)
	robot, merger := l.WithToken(l.Principal("robot", "read * *")), l.WithToken(l.Principal("merger", "merge * *"))
	writer, other := l.WithToken(l.Principal("writer", "read main *", "write etl *")), l.WithToken(l.Principal("other", "read * hr"))
	l.etl.Append(`{"id":2,"amount":4711}`)
	ctx := t.Context()

	_, err := writer.API.OpenReview(ctx, client.NewReview{Source: "etl", Target: "main", Auto: true})
	require.ErrorContains(t, err, "lacks the right merge")
	opened, err := writer.API.OpenReview(ctx, client.NewReview{Source: "etl", Target: "main"})
	require.NoError(t, err)
	require.ErrorContains(t, l.report(merger, opened.ID, "ci", "success"), "only robot may")
	require.NoError(t, l.report(robot, opened.ID, "ci", "success"))

	_, err = writer.API.RunChecks(ctx, client.TrialRequest{Source: "etl"})
	run := failure(t, err, "4711")
	const private = `orders|4711"`
	require.Regexp(t, private, string(robot.Do("GET", "/api/v1/check-runs/"+run.ID, nil).OK().Body))
	for _, path := range []string{"checks", "check-runs", "check-runs/" + run.ID} {
		require.NotRegexp(t, private, string(other.Do("GET", "/api/v1/"+path, nil).OK().Body))
	}
	_, err = merger.API.Restore(ctx, client.RestoreRequest{All: true, From: "etl", Branch: "main", OverrideChecks: "because"})
	require.ErrorContains(t, err, "admin")
	l.main.Has(1)
}

func TestARequestMergesItselfOnceTheRowsThatFailedAreErased(t *testing.T) {
	l := start(t, keys)
	l.etl.Append(`{"id":2},{"id":3,"key":"c"}`)
	id := l.open(client.NewReview{Auto: true}).ID
	require.Contains(t, l.await(id, func(r client.Review) bool { return r.Failure != "" }).Failure, "checks failed")

	_, err := l.API.Erase(t.Context(), client.EraseRequest{Table: "sales.orders", Where: new("id = 2"), Confirm: true})
	require.NoError(t, err)
	l.await(id, func(r client.Review) bool { return r.State == "merged" })
	l.main.Has(1, 3)
}
