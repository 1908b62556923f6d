package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func merge(v *visit) (page, error) {
	result, err := post[client.Result](v, "merge", client.MergeRequest{
		MergeOptions: v.mergeOptions(), Source: v.Field("source"), Target: v.Field("target"),
		Squash: v.Field("squash") != "", ExpectedSource: v.Field("source-head"),
	})
	return outcome("Merged into "+result.Branch, result), err
}

// mergeOptions holds a choice between two versions to the target that was shown, since it sets the other aside.
func (v *visit) mergeOptions() client.MergeOptions {
	options := client.MergeOptions{Note: client.Note{Message: v.Field("message")}, Take: map[string]client.Side{}}
	for field := range v.r.PostForm {
		if name, isTake := strings.CutPrefix(field, "take:"); isTake {
			options.Take[name], options.ExpectedHead = client.Side(v.Field(field)), v.Field("target-head")
		}
	}
	return options
}

func outcome(title string, result client.Result) page {
	if result.Commit == nil {
		title = "Nothing changed on " + result.Branch
	}
	return page{template: "outcome", Title: title, Section: "history", Data: result}
}

func previewRevert(v *visit) (page, error) {
	var data struct {
		Commit, TargetHead client.Commit
		Preview            part[client.Result]
	}
	var err error
	data.Commit, err = get[client.Commit](v, "commit", "rev", v.Field("id"))
	if err != nil {
		return page{}, err
	}
	data.TargetHead, err = get[client.Commit](v, "commit", "rev", v.Rev())
	if err != nil {
		return page{}, err
	}
	data.Preview = partOf(get[client.Result](v, "revert/preview", "commit", data.Commit.ID, "branch", v.Rev()))
	return page{template: "revert", Title: "Revert a commit", Section: "history", Data: data}, nil
}

func revert(v *visit) (page, error) {
	result, err := post[client.Result](v, "revert", client.RevertRequest{
		MergeOptions: v.mergeOptions(), Commit: v.Field("id"), Branch: v.Field("target"),
	})
	return outcome("Reverted on "+result.Branch, result), err
}

func toRequest(r client.Review, err error) (page, error) {
	return page{redirect: address("/ui/request", "id", strconv.FormatInt(r.ID, 10))}, err
}

func requests(v *visit) (page, error) {
	found, err := getPage[client.ReviewPage](v, "merge-requests", "state", cmp.Or(v.Field("state"), "open"))
	return page{
		template: "requests", Title: "Merge requests", Section: "requests", Data: found.Reviews,
		next: found.NextPageToken,
	}, err
}

func openRequest(v *visit) (page, error) {
	if len(v.mergeOptions().Take) > 0 {
		return page{}, invalid("A merge request cannot hold a choice between versions. " +
			"Merge now, or open the request with none chosen.")
	}
	return toRequest(post[client.Review](v, "merge-requests", client.NewReview{
		Source: v.Field("source"), Target: v.Field("target"), Message: v.Field("message"),
		Squash: v.Field("squash") != "",
	}))
}

func request(v *visit) (page, error) {
	var data struct {
		client.Review
		IsGreen    bool
		Comparison part[comparison]
	}
	var err error
	data.Review, err = get[client.Review](v, v.itemPath("merge-requests"))
	if err != nil {
		return page{}, err
	}
	if data.State == "open" {
		data.Comparison = partOf(v.compare(data.Source, data.Target))
		isNotGreen := func(s client.CommitStatus) bool { return s.State != "success" }
		data.IsGreen = !slices.ContainsFunc(data.Statuses, isNotGreen)
	}
	return page{
		template: "request", Title: fmt.Sprintf("Merge request %d", data.ID), Section: "requests", Data: data,
		next: data.Comparison.Value.Changes.Value.NextPageToken,
	}, nil
}

func mergeRequest(v *visit) (page, error) {
	path := v.itemPath("merge-requests")
	result, err := post[client.Result](v, path+"/merge", client.ReviewMerge{ExpectedSource: v.Field("source-head")})
	if err != nil {
		if now, _ := get[client.Review](v, path); now.State == "merged" { // as after a double click
			return toRequest(now, nil)
		}
	}
	return outcome("Merged into "+result.Branch, result), err
}

func closeRequest(v *visit) (page, error) {
	return toRequest(post[client.Review](v, v.itemPath("merge-requests")+"/close", struct{}{}))
}
