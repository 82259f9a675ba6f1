// Package docs holds the tests of the manual: README.md, docs/*.md, and the examples in each command's help.
//
//	go test ./test/docs -v -run TestCommands/tuning.md
//
// What a block is for follows from how it is written:
//
//	indented, or sh   commands, each of which is run, in order, in a folder of stand-in programs
//	yaml              an experiment file, which is run; or a pod template, if it starts with spec:; or a workflow
//	go                lines that must also stand in an example_test.go, which compiles and runs them
//	json              valid JSON, and a sound profile if it is one
//	dockerfile        an ENTRYPOINT, which is run
//	http              a targets file, which is sent
//	text              anything else, such as output
//
// A whole gotune command between backticks is run too. Other commands, flags, variables and library names there must exist,
// and so must every link's target. A command that cannot run here needs a rule in elsewhere_test.go, with its reason.
package docs
