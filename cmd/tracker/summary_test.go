package main

import "testing"

func TestClosingLinesKeepTheModulesEnergyApart(t *testing.T) {
	n := newNode(t)
	n.play("gpu name=GH200 module=400\ngpu stuck=1")
	tracker, _ := n.wrap("sleep 1.5")
	tracker.wantExit(0)
	tracker.wantSaid(1, "tracker: module energy: ")
	tracker.wantSaid(1, "in which the counter cannot be right")
}
