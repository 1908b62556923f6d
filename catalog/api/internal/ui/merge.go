package ui

import (
	"strings"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func merge(v *visit) (page, error) {
	result, err := post[client.Result](v, "merge", client.MergeRequest{
		MergeOptions: v.mergeOptions(), Source: v.field("source"), Target: v.field("target"),
		Squash: v.field("squash") != "", ExpectedSource: v.field("source-head"),
	})
	return outcome("Merged into "+result.Branch, result), err
}

// mergeOptions holds a choice between two versions to the target that was shown, since it sets the other aside.
func (v *visit) mergeOptions() client.MergeOptions {
	options := client.MergeOptions{Note: client.Note{Message: v.field("message")}, Take: map[string]client.Side{}}
	for field := range v.r.PostForm {
		if name, isTake := strings.CutPrefix(field, "take:"); isTake {
			options.Take[name], options.ExpectedHead = client.Side(v.field(field)), v.field("target-head")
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
	data.Commit, err = get[client.Commit](v, "commit", "rev", v.field("id"))
	if err != nil {
		return page{}, err
	}
	data.TargetHead, err = get[client.Commit](v, "commit", "rev", v.rev())
	if err != nil {
		return page{}, err
	}
	data.Preview = partOf(get[client.Result](v, "revert/preview", "commit", data.Commit.ID, "branch", v.rev()))
	return page{template: "revert", Title: "Revert a commit", Section: "history", Data: data}, nil
}

func revert(v *visit) (page, error) {
	result, err := post[client.Result](v, "revert", client.RevertRequest{
		MergeOptions: v.mergeOptions(), Commit: v.field("id"), Branch: v.field("target"),
	})
	return outcome("Reverted on "+result.Branch, result), err
}
