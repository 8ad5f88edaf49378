#!/bin/bash
echo "ok 1 - unit tests # SKIP the Check library (package check) is missing"
echo 1..1
