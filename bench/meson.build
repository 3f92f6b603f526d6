# Programs that the benchmark scripts run; `make bench` builds them.
