// This builds only in the workspace, which supplies its requirements. The path lets it import the command's internals.
module github.com/gotune/gotune/cmd/gotune/deploy

go 1.25.0
