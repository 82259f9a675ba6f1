# syntax=docker/dockerfile:1
from debian:12 as base
env GOGC=70
from base
run echo "1 << 2" && cat <<-'NOTES' >/notes
	ENV GOGC=1
	FROM nowhere
	NOTES
copy <<A <<B /etc/
ENV GOMEMLIMIT=1
A
B
