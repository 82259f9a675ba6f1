module github.com/gotune/gotune

go 1.22
