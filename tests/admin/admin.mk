.PHONY: test-monitoring

# The console in Chromium, the alerts in Prometheus, and the systemd unit. It needs `chromium` and
# `systemd-analyze` on PATH, and Debian's apt-get.
test-monitoring: all build/venv/ready build/prometheus/ready
	$(VENV)/pytest $(addprefix tests/admin/,console.py deployment.py) $(ARGS)

# Unpacked and not installed, since installing it would start a service.
build/prometheus/ready:
	rm -rf $(@D) && mkdir -p $(@D)
	cd $(@D) && apt-get download prometheus && dpkg-deb --extract prometheus_*.deb .
	touch $@
